#!/usr/bin/env python
"""The image's health check. It succeeds if the server in this container is ready, over HTTP or HTTPS."""

import os
import ssl
import sys
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection

address = "127.0.0.1", int(os.environ["SEENIT_SERVE_PORT"])
unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the certificate is for the name that visitors use
unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE

# Plain HTTP first: a server that speaks it would log a TLS handshake as a bad request.
for connection in HTTPConnection(*address, 4), HTTPSConnection(*address, timeout=4, context=unverified):
    with suppress(OSError, HTTPException):
        connection.request("GET", "/v1/health")
        sys.exit(connection.getresponse().status != 200)
sys.exit("The server does not answer.")
