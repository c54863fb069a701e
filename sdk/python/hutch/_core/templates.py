"""Templates."""

from typing import Any

from .._values import revive
from .client import Client
from .options import Secrets
from .params import Params, data_params, secrets_function


async def render(client: Client, text: str, context: object, *, strict: bool) -> str:
    params = data_params({"text": text, "context": context, "strict": strict})
    rendered: str = (await client.request("template.render", params))["text"]
    return rendered


async def apply_templates(client: Client, data: Params, secrets: Secrets | None) -> Any:
    with await client.scope() as scope:
        params = data_params(data)
        if secrets is not None:
            params["secrets"] = secrets_function(scope, secrets)
        return revive(await scope.request("template.apply", params))
