"""A self-signed certificate, because browsers open the camera only over HTTPS."""

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from seenit.server.keys import write_secret

_LIFE = timedelta(days=397)  # Apple's systems refuse longer ones
_RENEW_WITHIN = timedelta(days=30)


def self_signed(folder: Path, hosts: Sequence[str]) -> tuple[Path, Path]:
    """Return the files of a certificate for `hosts` and of its key.

    They are kept for as long as they fit, so that a phone has to accept the certificate only once.
    """
    certificate_path, key_path = folder / "certificate.pem", folder / "private-key.pem"
    names = [_name_of(host) for host in dict.fromkeys(hosts)]
    if not (key_path.exists() and _fits(certificate_path, names)):
        key = ec.generate_private_key(ec.SECP256R1())
        pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        write_secret(key_path, key.private_bytes(pem, pkcs8, serialization.NoEncryption()))
        certificate_path.write_bytes(_signed(key, names).public_bytes(pem))
    return certificate_path, key_path


def _name_of(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _fits(path: Path, names: list[x509.GeneralName]) -> bool:
    try:
        certificate = x509.load_pem_x509_certificate(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    named = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return set(names) <= set(named) and certificate.not_valid_after_utc > datetime.now(UTC) + _RENEW_WITHIN


def _signed(key: ec.EllipticCurvePrivateKey, names: list[x509.GeneralName]) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "seenit")])
    start = datetime.now(UTC) - timedelta(days=1)  # a phone's clock may lag
    return (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + _LIFE)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
