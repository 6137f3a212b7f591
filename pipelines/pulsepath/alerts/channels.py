"""One message to one destination, through Apprise. A destination's URL is a secret, so no error repeats it."""

import logging
import os
import re

from pulsepath.config import Config
from pulsepath.errors import PulsepathError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_TIMEOUT_SECONDS = 60


def notify(config: Config, title: str, body: str) -> None:
    """Sends to every destination, and then raises if any failed."""
    problems = [
        describe(position, problem)
        for position, destination in enumerate(config.alerts.destinations)
        if (problem := deliver(destination, title, body))
    ]
    if problems:
        raise PulsepathError(f"could not notify {'; '.join(problems)}")


def describe(position: int, problem: str) -> str:
    return f"alerts.destinations[{position}]: {problem}"


def deliver(destination: str, title: str, body: str) -> str | None:
    """What went wrong, or None once the message is accepted."""
    if unset := [name for name in _VARIABLE.findall(destination) if not os.environ.get(name)]:
        return f"the environment variable {unset[0]} is not set"
    url = _VARIABLE.sub(lambda match: os.environ[match[1]], destination).strip()
    disabled = logging.root.manager.disable
    logging.disable()  # Apprise and urllib3 quote the URL in their records
    try:
        return _post(url, title, body)
    finally:
        logging.disable(disabled)


def _post(url: str, title: str, body: str) -> str | None:
    import apprise

    asset = apprise.AppriseAsset(app_id="pulsepath", app_desc="pulsepath", image_url_mask="", image_url_logo="")
    service = apprise.Apprise.instantiate(url, asset)
    if service is None:  # not a service that Apprise knows by its address, so perhaps a plain webhook
        service = apprise.Apprise.instantiate(re.sub(r"^http(s?)://", r"json\1://", url), asset)
    if service is None:
        return "it is not a valid Apprise URL"
    if apprise.Apprise(service).notify(body, title, body_format=apprise.NotifyFormat.TEXT, timeout=_TIMEOUT_SECONDS):
        return None
    return f"the {service.service_name} server could not be reached, or refused the message"
