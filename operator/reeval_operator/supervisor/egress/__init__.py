"""The sandbox's ways out: the proxy, the relay, and the proof that there is no other."""
