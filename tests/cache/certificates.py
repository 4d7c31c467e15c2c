"""TLS for a server on loopback."""

import ssl
import subprocess


def self_signed(folder):
    """A server's context, whose certificate is left in `folder` as cert.pem."""
    key, cert = folder / "key.pem", folder / "cert.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    # uv, unlike OpenSSL, refuses an authority's certificate as a server's own.
    extensions = ["subjectAltName=IP:127.0.0.1", "basicConstraints=critical,CA:FALSE"]
    options = [word for extension in extensions for word in ("-addext", extension)]
    argv = [*request.split(), *options, "-keyout", key, "-out", cert]
    subprocess.run(argv, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    return context
