"""The station's own certificate. Aircraft pin its fingerprint, so no authority, name or clock comes into it."""

from datetime import datetime, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from sqlalchemy.orm import Session

from skycount_core.enrolment import CERTIFICATE_NAME
from skycount_ground.base.store.database import fetch, insert_new
from skycount_ground.intake.enrolment.tables import Identity

IDENTITY_ID = "station"
# An aircraft without a battery for its clock starts in 1970, and one with a bad fix may be years ahead.
VALID_FROM = datetime(1960, 1, 1, tzinfo=timezone.utc)
VALID_UNTIL = datetime(9999, 12, 31, 23, 59, 59, tzinfo=timezone.utc)


def station_identity(session: Session) -> Identity:
    """Made at the first call, which needs a writing session."""
    if session.get(Identity, IDENTITY_ID) is None:
        insert_new(session, Identity, [{"id": IDENTITY_ID, **_new_certificate()}])
    return fetch(session, Identity, IDENTITY_ID)


def _new_certificate() -> dict[str, str]:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, CERTIFICATE_NAME)])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), VALID_FROM, VALID_UNTIL)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(CERTIFICATE_NAME)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    return {
        "certificate_pem": certificate.public_bytes(pem).decode(),
        "key_pem": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
    }
