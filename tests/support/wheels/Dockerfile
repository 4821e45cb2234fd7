# The default sandbox, with wheels for a setup that installs offline.
FROM localhost/reeval-sandbox:1
ARG PIP_INDEX_URL
COPY . /tmp/context
RUN if [ -s /tmp/context/ca.pem ]; then export PIP_CERT=/tmp/context/ca.pem; fi \
 && pip download -q --only-binary :all: --dest /wheels flask==3.1.3 pytest==9.2.0 requests==2.34.2 rich==15.0.0
