"""Servers on loopback that hand out files, with certificates of an authority made for the test."""

import datetime
import ipaddress
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
LOOPBACK = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))


class Authority:
    def __init__(self, folder, name):
        self._key, self._name = ec.generate_private_key(ec.SECP256R1()), _named(name)
        self.file = folder / f"{name}.pem"
        own = self._signed(self._name, self._key, x509.BasicConstraints(True, None), 1)
        self.file.write_bytes(own.public_bytes(PEM))

    def context(self, host=LOOPBACK, days_left=1):
        """Return what a server needs to show a certificate for `host`."""
        key, file = ec.generate_private_key(ec.SECP256R1()), self.file.with_suffix(".server")
        certificate = self._signed(_named("camera"), key, x509.SubjectAlternativeName([host]), days_left)
        secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        file.write_bytes(certificate.public_bytes(PEM) + secret)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context

    def _signed(self, name, key, extension, days_left):
        end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days_left)
        builder = x509.CertificateBuilder(
            self._name, name, key.public_key(), x509.random_serial_number(), end - datetime.timedelta(5), end
        )
        signs = isinstance(extension, x509.BasicConstraints)
        for each, critical in [
            (extension, signs),
            (x509.KeyUsage(True, *[False] * 4, signs, *[False] * 3), True),
            (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False),
        ]:
            builder = builder.add_extension(each, critical)
        return builder.sign(self._key, hashes.SHA256())


def _named(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


@contextmanager
def serving(files, context=None):
    """Yield a host with its port, and all that clients said to it. A file that is text is a redirect."""
    heard = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) if context else self.request as line,
            ):
                if request := line.recv(65536):
                    heard.append(request)
                if request.startswith(b"GET "):
                    line.sendall(_answer(files.get(request.split()[1].decode().partition("?")[0])))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", heard
        finally:
            server.shutdown()


def _answer(file):
    status = "404 Not Found" if file is None else "200 OK"
    if isinstance(file, str):
        status, file = f"302 Found\r\nLocation: {file}", None
    head = f"HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {len(file or b'')}\r\n\r\n"
    return head.encode() + (file or b"")
