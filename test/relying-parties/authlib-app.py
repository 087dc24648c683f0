"""An application that uses Authlib. It prints where the browser must go, reads where it came back, and prints what it saw."""
import json
import sys

import requests
from authlib.common.security import generate_token
from authlib.integrations.requests_client import OAuth2Session, OAuthError
from authlib.jose import JsonWebKey, jwt
from authlib.oidc.core import CodeIDToken
from authlib.oidc.discovery import OpenIDProviderMetadata

issuer, client_id, client_secret, redirect_uri = sys.argv[1:]
metadata = OpenIDProviderMetadata(requests.get(f"{issuer}/.well-known/openid-configuration").json())
metadata.validate()
client = OAuth2Session(
    client_id, client_secret or None, scope="openid email", redirect_uri=redirect_uri, code_challenge_method="S256"
)

verifier, nonce = generate_token(48), generate_token()
url, state = client.create_authorization_url(metadata["authorization_endpoint"], code_verifier=verifier, nonce=nonce)
print(url, flush=True)
first = client.fetch_token(metadata["token_endpoint"], authorization_response=input(), state=state, code_verifier=verifier)

claims = jwt.decode(
    first["id_token"],
    JsonWebKey.import_key_set(requests.get(metadata["jwks_uri"]).json()),
    claims_cls=CodeIDToken,
    claims_options={"iss": {"values": [issuer]}, "aud": {"values": [client_id]}},
    claims_params={"nonce": nonce, "client_id": client_id, "access_token": first["access_token"]},
)
claims.validate()

second = client.refresh_token(metadata["token_endpoint"])
seen = {
    "claims": claims,
    "rotated": second["refresh_token"] != first["refresh_token"],
    "userinfo": client.get(metadata["userinfo_endpoint"]).json(),
}

client.revoke_token(metadata["revocation_endpoint"], second["refresh_token"]).raise_for_status()
try:
    client.refresh_token(metadata["token_endpoint"])
except OAuthError as error:
    seen["afterRevoking"] = error.error
print(json.dumps(seen))
