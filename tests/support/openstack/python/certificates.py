"""A new root CA, an intermediate and a certificate. Run with an address, it prints them as JSON."""

import datetime
import ipaddress
import json
import secrets
import sys

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def issue(name, issuer=None, hosts=None):
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string(f"CN={name} {secrets.token_hex(4)}")
    issuer_name, issuer_key = (issuer[0].subject, issuer[1]) if issuer else (subject, key)
    now = datetime.datetime.now(datetime.UTC)
    is_ca = hosts is None
    builder = (
        x509.CertificateBuilder(issuer_name, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=3650))
        .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
    )
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False)
    return builder.sign(issuer_key, hashes.SHA256()), key


def certificate_pem(pair):
    return pair[0].public_bytes(serialization.Encoding.PEM).decode()


def key_pem(pair):
    encoding = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return pair[1].private_bytes(*encoding).decode()


if __name__ == "__main__":
    root = issue("Test root")
    intermediate = issue("Test intermediate", root)
    leaf = issue("Test cloud", intermediate, [x509.IPAddress(ipaddress.ip_address(sys.argv[1]))])
    certificates = {"root": root, "intermediate": intermediate, "leaf": leaf}
    print(json.dumps({name: certificate_pem(pair) for name, pair in certificates.items()} | {"key": key_pem(leaf)}))
