# A project of 500 MB: 100 MB in 10,000 source files, 200 MB of assets, and 200 MB of history.
FROM localhost/reeval-sandbox:1
RUN for n in $(seq 500); do \
      mkdir -p /testbed/src/$n && base64 /dev/urandom | head -c 200000 | split -b 10000 - /testbed/src/$n/; \
    done \
 && mkdir -p /testbed/assets /testbed/.git \
 && head -c 200000000 /dev/urandom | split -b 1000000 - /testbed/assets/ \
 && head -c 200000000 /dev/urandom >/testbed/.git/pack
