import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.redaction.cases import cases
from fixbase.kb.text.masking import signature
from fixbase.kb.text.redaction import redact

# Assembled here, so that no scanner takes this file for a leak.
RANDOM = "".join(reversed("q7Lm2Xv9Rt4Bn8Kc3Wz6Hd1Fs5Jp0Gy7Ue2a"))
WORD = "sword" + "fish"
KEY_LINES = [(RANDOM * 2)[shift : shift + 64] for shift in range(3)]
BEGIN, END = (f"-----{edge} RSA PRIVATE " + "KEY-----" for edge in ("BEGIN", "END"))

SETTINGS = [
    "export DEPLOY_TOKEN={}",
    "AWS_SECRET_ACCESS_KEY = {}",
    '{{"api_key": "{}", "n": 1}}',
    '"{{\\"client_secret\\":\\"{}\\"}}"',
    "{{&quot;password&quot;: &quot;{}&quot;}}",
    "<password>{}</password>",
    "- name: DB_PASSWORD\n  value: {}",
    "define('DB_PASSWORD', '{}');",
    "Authorization: Bearer {}",
    "curl -H 'X-Api-Key: {}' https://example.org",
    "Cookie: theme=dark; sid={}",
    "postgres://app:{}@db:5432/shop",
    "https://{}@example.org/repo.git",
    "app:{}@tcp(db:3306)/shop",
    "Server=db;User Id=sa;Password={};Encrypt=true",
    "https://example.org/a.zip?X-Amz-Expires=60&amp;X-Amz-Signature={}&amp;x=1",
    "https://example.org/blob?sv=2024&sig={}",
    "//npm.example.org/:_authToken={}",
    "vault login --token {}",
    "mysql -u root -p{} shop",
    "docker login -u ci -p {} example.org",
    "curl -u ci:{} https://example.org",
    "CREATE USER app IDENTIFIED BY '{}';",
    "https://hooks.slack.com/services/{}",
    '{{"name": "DB_PASSWORD", "value": "{}"}}',
    '<add value="{}" key="ApiToken"/>',
    "PASSWORD_PROD={}",
    'const password: string = "{}";',
    "docker login example.org \\\n  -u ci \\\n  -p {}",
    "password: |\n  {}\nuser: app",
    "sqlcmd -S db -U sa -P {} -Q go",
    "any-tool -u ci -p {}",
    "data:\n  dsn: {}\nkind: Secret\nmetadata:\n  name: shop2024",
]


@pytest.mark.parametrize("setting", SETTINGS)
def test_only_the_secret_goes(setting):
    assert redact(setting.format(RANDOM)) == setting.format("[REDACTED]")


@pytest.mark.parametrize(
    "setting",
    [
        "DB_PASSWORD={}",
        "  password: {}",
        'password = "{}"',
        "redis://:{}@cache",
        "--password={}",
        "host=db password={} x=1",
    ],
)
def test_a_plain_word_can_be_a_password(setting):
    assert redact(setting.format(WORD)) == setting.format("[REDACTED]")


@pytest.mark.parametrize(
    "token",
    [
        "gh" + "p_" + RANDOM,
        "gl" + "pat-" + RANDOM[:20],
        "xo" + "xb-1234-" + RANDOM,
        "AK" + "IA" + RANDOM[:16].upper(),
        "sk" + "-proj-" + RANDOM,
        ".".join(["ey" + "J" + RANDOM, "ey" + "J" + RANDOM, RANDOM]),
    ],
)
def test_tokens_are_known_by_their_shape(token):
    assert redact(f"rejected {token}.") == "rejected [REDACTED]."


@pytest.mark.parametrize("separator", ["\n", "\\n", " ", "\n2031-01-01T00:00:00Z "])
@pytest.mark.parametrize("lines", [[BEGIN, *KEY_LINES, END], [BEGIN, *KEY_LINES], [*KEY_LINES, END]])
def test_private_keys_go_even_when_cut(lines, separator):
    text = separator.join([*lines, "load failed"])
    redacted = redact(text)
    assert not any(line[8:24] in redacted for line in KEY_LINES)
    assert redacted.count("\n") == text.count("\n")
    assert redacted.endswith("load failed")


@pytest.mark.parametrize(
    "text",
    [
        "password = var.db_password",
        "connect(user=user, password=password)",
        "token = os.environ['TOKEN']",
        "password: ${{ secrets.DB_PASSWORD }}",
        "Authorization: Bearer <your-token>",
        "API_TOKEN=${TOKEN}",
        "export API_KEY=YOUR_API_KEY",
        "postgres://user:password@localhost/db",
        'FATAL: password authentication failed for user "app"',
        "Access denied for user 'app'@'db' (using password: YES)",
        "SyntaxError: unexpected token: foo",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "--- PASS: TestLogin2 (0.01s)",
        "PWD=/home/app/src",
        "input('Password: ' + colour)",
        "implementation 'io.jsonwebtoken:jjwt-api:0.11.5'",
        "docker run -p 8080:80 nginx && mkdir -p build",
        "secretName: registry-credentials",
        "https://example.org:8443/a?mail=a@example.org",
        "def login(password: str) -> Token:",
        "docker run --name mongo -p 27017:27017 mongo",
        "docker://alpine:3.20@sha256:" + "3f78" * 16,
        "adduser --disabled-password builder1",
        "Pump, Culture=neutral, PublicKeyToken=5e1f0a9c7b3d2468",
    ],
)
def test_placeholders_and_code_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize("first", "!#$%&*(+-.?@[^{~")
@pytest.mark.parametrize("setting", ["DB_PASSWORD={}", "password: {}", '"password": "{}"', "--password '{}'"])
def test_a_password_may_start_with_punctuation(setting, first):
    assert redact(setting.format(f"{first}Sword19!fish")) == setting.format("[REDACTED]")


def test_a_line_with_a_secret_loses_its_escape_sequences_and_no_other_does():
    red, clear = "\x1b[31merror\x1b[0m", "\x1b[2K\x1b[1G"
    assert redact(f"{red}\n{red}: token={clear}{RANDOM}") == f"{red}\nerror: token=[REDACTED]"


def test_a_signature_holds_no_secret_that_the_first_release_missed():
    assert signature(f"refused: PASSWORD_PROD={WORD}") == "refused: PASSWORD_PROD=[REDACTED]"


@pytest.mark.parametrize(("name", "floor"), [("secrets", 0.95), ("lookalikes", 0.98)])
def test_the_labelled_cases(name, floor):
    verdicts = [case.is_right(redact(case.text)) for case in cases(name)]
    assert sum(verdicts) / len(verdicts) >= floor


PIECES = [*(setting.format(RANDOM) for setting in SETTINGS), BEGIN, END, *KEY_LINES, "password", "token", WORD, RANDOM]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, *"=:\"' \n\0\ud800İ"]), max_size=8).map("".join))
def test_redaction_is_idempotent_and_keeps_lines(text):
    redacted = redact(text)
    assert redact(redacted) == redacted
    assert redacted.count("\n") == text.count("\n")
