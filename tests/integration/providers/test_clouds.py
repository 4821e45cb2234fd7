"""Each provider's official SDK calls a recording server, and a plain client makes the same call through the gateway."""

import json
import os
import socket
import ssl
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from types import SimpleNamespace
from unittest.mock import patch

import anthropic
import httpx2
import openai
import pytest
import requests
from google import genai
from google.auth.transport.requests import Request as GoogleTransport
from google.oauth2 import credentials as google_logins
from google.oauth2 import service_account as google_accounts
from openai.providers import bedrock as openai_bedrock

from reeval_cli.analysis import asking
from reeval_cli.commands import analyze
from reeval_operator.api.evals import Judge
from reeval_operator.network import addresses
from reeval_operator.plan import routes
from reeval_operator.providers import pricing
from reeval_operator.providers.asking import Prompt
from reeval_operator.supervisor.egress.relay import Relay
from tests.support.clouds import AWS, AZURE, FOUNDRY, LOGIN, TOKEN_PREFIX, Clouds, service_account, signer
from tests.support.model_server import KEY, TOKENS, Fail, Say
from tests.support.model_server_gateway import SEALER, agent, gateway

SECRETS: dict[str, str] = {}
MESSAGES = [{"role": "user", "content": "Grüße, 世界"}]
DATED = "2025-04-01-preview"


def secret(value):
    SECRETS[name := f"secret-{len(SECRETS)}"] = value if isinstance(value, str) else json.dumps(value, indent=2)
    return {"secretRef": {"name": name, "key": "key"}}


def signing(**changes):
    return {"bedrock": {"region": "us-east-1"} | {name: secret(value) for name, value in (AWS | changes).items()}}


def vertex(login, location="global"):
    return {"vertex": {"project": "acme-evals", "location": location, "credentials": secret(login)}}


class World(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.clouds = self.enter_context(Clouds(lambda _: Say("hello")))
        self.proxy = f"http://127.0.0.1:{self.clouds.port}"
        self.authority = folder / "authority.pem"
        self.authority.write_text(self.clouds.authority)
        self.trust = ssl.create_default_context(cadata=self.clouds.authority)
        self.resolve = self.enter_context(patch.object(addresses, "resolve", side_effect=socket.gaierror))
        self.gateway = self.enter_context(gateway(upstream_proxy=self.proxy, extra_ca=self.clouds.authority))

    def relay(self, model, **fields):
        """What an agent finds on localhost, with the route that a manifest's fields give."""
        access = Judge.model_validate({"model": model, **fields})
        assert not list(routes.problems(access, access.provider))
        route = routes.model_route(
            access,
            access.provider,
            restricted=False,
            read=lambda ref: SECRETS[ref.name],
            seal=lambda purpose, claims: SEALER.seal(purpose, claims, 600),
        )
        faults = []
        relay = Relay("127.0.0.1", agent(route=route), nullcontext, faults.append, gateway_port=self.gateway)
        server = self.enter_context(relay.start(0))
        url = f"http://127.0.0.1:{server.server_address[1]}"
        self.callback(threading.Thread(target=server.shutdown, daemon=True).start)
        return SimpleNamespace(url=url, relay=relay, faults=faults, model=access.provider[1])

    def sdk(self, client, **options):
        http = httpx2.Client(proxy=self.proxy, verify=self.trust, trust_env=False)
        return self.enter_context(client(http_client=http, max_retries=0, **options))

    def google_credentials(self, login):
        if login["type"] == "service_account":
            scopes = ["https://www.googleapis.com/auth/cloud-platform"]
            credentials = google_accounts.Credentials.from_service_account_info(login, scopes=scopes)
        else:
            credentials = google_logins.Credentials.from_authorized_user_info(login)
        with requests.Session() as session:
            session.trust_env, session.proxies, session.verify = False, {"https": self.proxy}, str(self.authority)
            credentials.refresh(GoogleTransport(session))
        return credentials

    def assert_calls_are_equal(self):
        theirs, ours = map(essence, self.clouds.requests)
        assert ours == theirs
        self.clouds.requests.clear()


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setenv("REEVAL_PROVIDER_PATIENCE", "0.2")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "AWS_PROFILE", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with World(tmp_path) as world:
        yield world


def essence(request):
    """A signature covers the client's own headers and each token is new, so the server's check stands for them."""
    names = ("host", "authorization", "x-api-key", "api-key", "x-goog-api-key", "x-amz-security-token")
    names += ("anthropic-version", "anthropic-beta", "anthropic-workspace-id")
    headers = {name: request.headers[name] for name in names if name in request.headers}
    if "authorization" in headers:
        headers["authorization"] = signer(request) or headers["authorization"].partition(TOKEN_PREFIX)[0]
    return request.path, request.body, headers


def plain(client, url):
    return client(base_url=url, api_key="none", max_retries=0, http_client=httpx2.Client(trust_env=False))


def assert_claude_is_equal(world, official, way):
    with plain(anthropic.Anthropic, way.url) as ours:
        call = {"model": way.model, "max_tokens": 9, "messages": MESSAGES}
        for client in (official, ours):
            assert client.messages.create(**call).content[0].text == "hello"
        world.assert_calls_are_equal()
        for client in (official, ours):
            with client.beta.messages.stream(**call, betas=["one-2026-01-01"]) as stream:
                assert stream.get_final_text() == "hello"
        world.assert_calls_are_equal()
        for client in (official, ours):
            with suppress(anthropic.NotFoundError):  # the server records it, but cannot count
                client.messages.count_tokens(model=way.model, messages=MESSAGES)
        world.assert_calls_are_equal()
    assert_counted(way, 2)


def assert_openai_is_equal(world, official, way):
    with plain(openai.OpenAI, f"{way.url}/v1") as ours:
        for client in (official, ours):
            answer = client.chat.completions.create(model=way.model, messages=MESSAGES)
            assert answer.choices[0].message.content == "hello"
        world.assert_calls_are_equal()
        for client in (official, ours):
            *_, last = client.responses.create(model=way.model, input=MESSAGES, stream=True)
            assert last.response.output_text == "hello"
        world.assert_calls_are_equal()
    assert_counted(way, 2)


def assert_counted(way, calls):
    counted = [(call["input"], call["output"], call.get("estimated")) for call in way.relay.calls]
    assert counted == [(TOKENS["input"], TOKENS["output"], None)] * calls and not way.faults


def test_a_bearer_token_and_extra_headers(world):
    headers = [{"name": "Anthropic-Workspace-Id", **secret("wrkspc_01\n")}]
    way = world.relay("anthropic/claude-sonnet-5", bearerToken=secret(KEY), headers=headers)
    official = world.sdk(anthropic.Anthropic, auth_token=KEY, default_headers={"anthropic-workspace-id": "wrkspc_01"})
    assert_claude_is_equal(world, official, way)


@pytest.mark.parametrize("path", ["", "/anthropic/"])
@pytest.mark.parametrize("field", ["apiKey", "bearerToken"])
def test_foundry(world, field, path):
    way = world.relay("anthropic/my-claude", baseURL=f"https://{FOUNDRY}{path}", **{field: secret(KEY)})
    credential = {"api_key": KEY} if field == "apiKey" else {"azure_ad_token_provider": lambda: KEY}
    assert_claude_is_equal(world, world.sdk(anthropic.AnthropicFoundry, resource="acme", **credential), way)


@pytest.mark.parametrize(
    ("path", "field", "options"),
    [
        ("/", "apiKey", {"api_key": KEY}),
        ("/openai", "bearerToken", {"azure_ad_token": KEY}),
        ("/openai/deployments/other", "apiKey", {"api_key": KEY, "azure_deployment": "other"}),
    ],
)
def test_azure_openai_with_a_dated_version(world, path, field, options):
    url = f"https://{AZURE}{path}?api-version={DATED}"
    way = world.relay("openai/my-deployment", baseURL=url, **{field: secret(KEY)})
    official = world.sdk(openai.AzureOpenAI, azure_endpoint=f"https://{AZURE}", api_version=DATED, **options)
    assert_openai_is_equal(world, official, way)


@pytest.mark.parametrize("path", ["", "/openai/v1/"])
def test_azure_openai_v1(world, path):
    way = world.relay("openai/my-deployment", baseURL=f"https://{AZURE}{path}", apiKey=secret(KEY))
    assert_openai_is_equal(world, world.sdk(openai.OpenAI, base_url=f"https://{AZURE}/openai/v1", api_key=KEY), way)


def test_claude_on_bedrock_with_a_key(world):
    way = world.relay("anthropic/anthropic.claude-opus-4-7", bedrock={"region": "us-east-1"}, apiKey=secret(KEY))
    assert_claude_is_equal(world, world.sdk(anthropic.AnthropicBedrockMantle, aws_region="us-east-1", api_key=KEY), way)


def test_an_inference_profile_on_bedrock_with_a_key(world):
    way = world.relay("anthropic/us.anthropic.claude-opus-4-7", bedrock={"region": "us-east-1"}, apiKey=secret(KEY))
    url = "https://bedrock-runtime.us-east-1.amazonaws.com/anthropic"
    assert_claude_is_equal(world, world.sdk(anthropic.Anthropic, base_url=url, api_key=KEY), way)


@pytest.mark.parametrize("token", [AWS["sessionToken"], None], ids=["temporary", "lasting"])
def test_claude_on_bedrock_with_a_signature(world, token):
    fields = signing()
    if not token:
        del fields["bedrock"]["sessionToken"]
    way = world.relay("anthropic/anthropic.claude-opus-4-7", **fields)
    key = {"aws_access_key": AWS["accessKeyId"], "aws_secret_key": AWS["secretAccessKey"], "aws_session_token": token}
    assert_claude_is_equal(world, world.sdk(anthropic.AnthropicBedrockMantle, aws_region="us-east-1", **key), way)


@pytest.mark.parametrize(("model", "endpoint"), [("openai.gpt-5.5", "mantle"), ("global.openai.gpt-6-sol", "runtime")])
@pytest.mark.parametrize("signs", [True, False])
def test_openai_on_bedrock(world, model, endpoint, signs):
    fields = signing() if signs else {"bedrock": {"region": "us-east-1"}, "apiKey": secret(KEY)}
    key = dict(zip(("access_key_id", "secret_access_key", "session_token"), AWS.values(), strict=True))
    provider = openai_bedrock(region="us-east-1", endpoint=endpoint, **(key if signs else {"api_key": KEY}))
    assert_openai_is_equal(world, world.sdk(openai.OpenAI, provider=provider), world.relay(f"openai/{model}", **fields))


@pytest.mark.parametrize(("location", "kind"), [("global", "account"), ("us-east5", "login"), ("eu", "account")])
def test_claude_on_vertex(world, location, kind):
    login = service_account() if kind == "account" else LOGIN
    way = world.relay("anthropic/claude-sonnet-4-5@20250929", **vertex(login, location))
    credentials = world.google_credentials(login)
    official = world.sdk(anthropic.AnthropicVertex, project_id="acme-evals", region=location, credentials=credentials)
    assert_claude_is_equal(world, official, way)
    theirs, ours = world.clouds.grants
    assert ours == theirs is not None


@pytest.mark.parametrize("location", ["global", "us-east5"])
def test_gemini_on_vertex(world, location):
    way = world.relay("gemini/gemini-2.5-pro", **vertex(service_account(), location))
    official = genai.Client(
        vertexai=True,
        project="acme-evals",
        location=location,
        credentials=world.google_credentials(service_account()),
        http_options={"client_args": {"proxy": world.proxy, "verify": world.trust, "trust_env": False}},
    )
    direct = {"base_url": way.url, "client_args": {"trust_env": False, "verify": world.trust}}
    ours = genai.Client(api_key="none", vertexai=False, http_options=direct)
    call = {"model": way.model, "contents": "Grüße", "config": {"system_instruction": "Be brief.", "temperature": 0}}
    for client in (official, ours):
        assert client.models.generate_content(**call).text == "hello"
    world.assert_calls_are_equal()
    for client in (official, ours):
        assert "".join(part.text or "" for part in client.models.generate_content_stream(**call)) == "hello"
    world.assert_calls_are_equal()
    assert_counted(way, 2)


def ask(way, headers=None, **body):
    text = json.dumps({"model": way.model, "messages": MESSAGES} | body).encode()
    request = urllib.request.Request(f"{way.url}/v1/messages", text, headers or {})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


def claude_on_vertex(world, login=LOGIN):
    return world.relay("anthropic/claude-opus-4-7", **vertex(login))


def test_the_first_version_of_the_api_has_its_own_name_on_vertex(world):
    assert ask(claude_on_vertex(world), {"anthropic-version": "2023-06-01"}, system="\ud800")[0] == 200
    body = {"anthropic_version": "vertex-2023-10-16", "messages": MESSAGES, "system": "\ud800"}
    assert [request.body for request in world.clouds.requests] == [body]


def test_a_users_betas_join_the_harnesss(world):
    way = world.relay("anthropic/m", apiKey=secret(KEY), headers=[{"name": "anthropic-beta", "value": "ours"}])
    ask(way, {"anthropic-beta": "theirs"})
    assert world.clouds.requests[0].headers["anthropic-beta"] == "theirs,ours"


def test_requests_share_one_google_token_until_it_is_revoked_or_about_to_expire(world):
    way, clouds = claude_on_vertex(world), world.clouds
    with ThreadPoolExecutor(8) as pool:
        assert {status for status, _ in pool.map(ask, [way] * 8)} == {200}
    assert len(clouds.grants) == 1
    clouds.tokens.clear()
    clouds.token_seconds = 60
    assert ask(way)[0] == 200 and len(clouds.grants) == 2
    assert ask(way)[0] == 200 and len(clouds.grants) == 3
    assert len(way.relay.calls) == 10 and not way.faults


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ((400, {"error": "invalid_grant", "error_description": f"{LOGIN['refresh_token']} expired"}), "KeyRefused"),
        ((302, None, {"location": "https://api.anthropic.com/token"}), "KeyRefused"),
        ((503, {"error": "backend"}), "ProviderUnavailable"),
        ((200, ["no token"]), "ProviderUnavailable"),
    ],
)
def test_a_token_servers_failure_is_a_fault_that_quotes_no_secret(world, failure, reason):
    way, world.clouds.token_failure = claude_on_vertex(world), failure
    _, said = ask(way)
    assert [fault.reason for fault in way.faults] == [reason]
    assert "made-up" not in said + str(way.faults) and set(world.clouds.dialled) == {"oauth2.googleapis.com:443"}


def test_a_credential_that_is_withdrawn_in_mid_turn_is_not_the_agents_failure(world):
    way = claude_on_vertex(world)
    assert ask(way)[0] == 200
    world.clouds.tokens.clear()
    world.clouds.token_failure = (400, {"error": "invalid_grant", "error_description": "account disabled"})
    ask(way)
    assert [fault.reason for fault in way.faults] == ["KeyRefused"] and "account disabled" in str(way.faults[0])


def test_a_login_that_could_lead_anywhere_but_to_google_is_refused_before_any_request(world):
    own = world.proxy
    refused = [
        (service_account(token_uri=f"{own}/token"), "token_uri"),
        (service_account(token_uri="https://oauth2.googleapis.com.models.test/token"), "token_uri"),
        (service_account(token_uri="https://oauth2.googleapis.com@models.test/token"), "token_uri"),
        (service_account(token_uri="http://oauth2.googleapis.com/token"), "token_uri"),
        (service_account(private_key="made-up-broken"), "private_key"),
        ({"type": "external_account", "credential_source": {"url": own}, "token_url": own}, "bearerToken"),
        ({"type": "authorized_user", "client_secret": "made-up"}, "lacks client_id"),
        ("/home/made-up/key.json", "not a path"),
        ("", "must hold the JSON"),
    ]
    for login, hint in refused:
        way = claude_on_vertex(world, login)
        _, said = ask(way)
        assert [fault.reason for fault in way.faults] == ["KeyRefused"] and hint in said and "made-up" not in said
    assert not (world.clouds.dialled or world.clouds.requests)


def test_the_token_server_is_under_the_address_rule(world):
    world.resolve.side_effect = addresses.Refused("it is not a public address")
    ask(way := claude_on_vertex(world))
    assert [fault.reason for fault in way.faults] == ["AddressRefused"] and not world.clouds.dialled
    assert world.resolve.call_args.args[0] == "oauth2.googleapis.com"


def test_a_login_saved_on_windows_works(world):
    text = "\ufeff" + json.dumps(service_account(), indent=2).replace("\n", "\r\n")
    assert ask(claude_on_vertex(world, text))[0] == 200


@pytest.mark.parametrize("model", ["../../../../endpoints/1", "m:predict?", "m#", "m%2F..", "..", "", None, ["m"]])
def test_a_models_name_cannot_lead_the_credential_to_another_path(world, model):
    status, said = ask(claude_on_vertex(world), model=model)
    assert status == 400 and "in the path" in said and not world.clouds.dialled


def test_a_refused_signature_is_a_fault_that_quotes_no_secret(world):
    way = world.relay("anthropic/anthropic.claude-opus-4-7", **signing(secretAccessKey="another-made-up-key"))
    status, said = ask(way)
    assert status == 403 and "x-amz-security-token:***" in said and "made" not in said + str(way.faults)
    assert [fault.reason for fault in way.faults] == ["KeyRefused"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("inside", [False, True])
def test_a_server_that_echoes_credentials_shows_the_sandbox_none(world, stream, inside):
    headers = [{"name": "x-pass", **secret("made-up-second-secret-0002")}, {"name": "x-team", "value": "plain-team"}]
    way = world.relay("anthropic/claude-opus-4-7", **vertex(LOGIN), headers=headers)
    world.clouds.script = lambda request: Fail(400, json.dumps(request.headers), inside=inside)
    _, said = ask(way, stream=stream)
    assert "Bearer ***" in said and "plain-team" in said and "made-up" not in said


def test_throttling_is_waited_out_with_a_new_signature_each_time(world, monkeypatch):
    monkeypatch.setenv("REEVAL_PROVIDER_PATIENCE", "60")
    way = world.relay("anthropic/anthropic.claude-opus-4-7", **signing())
    replies = [Say("hello"), Fail(429, "Too many requests, please wait before trying again.")]
    world.clouds.script = lambda _: replies.pop()
    assert ask(way)[0] == 200 and way.relay.throttled == 1
    assert_counted(way, 1)


def test_a_price_is_for_the_routes_model_and_the_clouds_list_is_for_others(world):
    price = {"input": "100000", "output": "0", "cacheRead": "0", "cacheWrite": "0"}
    way = world.relay("anthropic/anthropic.claude-opus-4-7", **signing(), price=price)
    ask(way)
    ask(way, model="anthropic.claude-haiku-4-5")
    own, side = way.relay.calls
    assert pricing.usd([own]) == pytest.approx(TOKENS["input"] / 10)
    direct = {key: value for key, value in side.items() if key not in ("cloud", "served")}
    assert pricing.usd([side]) == pytest.approx(1.1 * pricing.usd([direct | {"model": "claude-haiku-4-5"}]))


@pytest.mark.parametrize("model", ["anthropic.claude-opus-4-7", "gemini-2.5-pro"])
def test_analyze_reaches_a_cloud_from_the_users_own_variables(world, model, tmp_path):
    (key := tmp_path / "key.json").write_text(json.dumps(service_account()))
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    variables = dict(zip(names, AWS.values(), strict=True)) | {
        "AWS_REGION": "us-east-1",
        "GOOGLE_GENAI_USE_VERTEXAI": "true",
        "GOOGLE_CLOUD_PROJECT": "acme-evals",
        "GOOGLE_CLOUD_LOCATION": "global",
        "GOOGLE_APPLICATION_CREDENTIALS": str(key),
        "https_proxy": world.proxy,
        "SSL_CERT_FILE": str(world.authority),
    }
    with patch.dict(os.environ, variables, clear=True):
        assert asking.ask(analyze._model(model), Prompt("Greet.", "Hi", {"type": "object"})) == "hello"


def test_no_program_imports_a_clouds_library_as_it_starts():
    modules = "reeval_operator.gateway.relay, reeval_operator.supervisor.runner, reeval_cli.analysis.asking"
    code = f"import sys, {modules}; print(*(name in sys.modules for name in ('botocore', 'google.auth')))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "False"]
