"""Telling from the name of a variable or a flag whether its value is a secret."""

# fmt: off
_CREDENTIAL_ENDINGS = (
    "PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "AUTHORIZATION", "CONNECTIONSTRING", "MYSQLPWD",
    "APIKEY", "ACCESSKEY", "ACCESSKEYID", "SECRETKEY", "SECRETKEYBASE", "PRIVATEKEY", "LICENSEKEY",
    "ACCOUNTKEY", "AUTHKEY", "APPLICATIONKEY", "ENCRYPTIONKEY", "SIGNINGKEY", "STORAGEKEY",
    "SUBSCRIPTIONKEY", "DBPASS", "SSHPASS", "SMTPPASS", "FTPPASS", "PROXYPASS",
)
# The word before TOKEN tells a credential from a piece of a language model's text.
_CREDENTIAL_TOKENS = frozenset({
    "", "ACCESS", "API", "AUTH", "BEARER", "GH", "GIT", "GITHUB", "GITLAB", "HF", "HUB", "JOB",
    "OAUTH", "PRIVATE", "REFRESH", "RUNNER", "SAS", "SECRET", "SECURITY", "SESSION",
})
_MODEL_TOKENS = frozenset({
    "BOS", "CLS", "END", "EOD", "EOM", "EOS", "EOT", "FIRST", "LAST", "MASK", "PAD", "PADDING",
    "PER", "SEP", "SEPARATOR", "SOS", "SPECIAL", "START", "STOP", "UNK",
})
# fmt: on
_COUNTING_WORDS = frozenset({"MAX", "MIN", "N", "NUM"})

CREDENTIAL, UNCLEAR, MODEL_TOKEN = "credential", "unclear", "model token"


def kind_of_name(name: str) -> str:
    """CREDENTIAL for `HF_TOKEN`, MODEL_TOKEN for `eos_token`, UNCLEAR for `split_token`, or ""."""
    name = name.upper().replace("-", "_").rstrip("0123456789_")
    if name.replace("_", "").endswith(_CREDENTIAL_ENDINGS) or f"_{name}".endswith("_PAT"):
        return CREDENTIAL
    if not name.endswith("TOKEN"):
        return ""
    words = name.removesuffix("TOKEN").rstrip("_").split("_")
    if words[-1] in _CREDENTIAL_TOKENS:
        return CREDENTIAL
    is_text = words[-1] in _MODEL_TOKENS or not _COUNTING_WORDS.isdisjoint(words)
    return MODEL_TOKEN if is_text else UNCLEAR


def is_secret_key(name: str) -> bool:
    return kind_of_name(name) in (CREDENTIAL, UNCLEAR)
