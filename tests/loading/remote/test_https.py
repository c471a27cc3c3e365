import ssl
import subprocess

import pytest

from headrace import Loader


def test_a_certificate_must_be_trusted(web, numbered, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    names = [
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-addext",
        "basicConstraints=CA:FALSE",
    ]
    subprocess.run([*request, *names, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    accept = web.get_request

    def accept_with_tls():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    monkeypatch.setattr(web, "get_request", accept_with_tls)
    url = web.publish(numbered(6)).replace("http", "https", 1)
    with pytest.raises(OSError, match="certificate is not trusted"):
        Loader(url)
    trust = {"client_options": {"root_certificate": certificate.read_text()}}
    assert list(Loader(url, fields=("txt",), storage_options=trust)) == [(list("012345"),)]
