"""Programs that run inside the node. They run from a copy on the system's Python, so they import no library."""
