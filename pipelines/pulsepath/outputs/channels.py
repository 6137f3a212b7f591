"""One message to one destination. A destination's URL is a secret, so no error repeats it."""

import logging

from pulsepath.config import Config
from pulsepath.config.environment import expand
from pulsepath.errors import ConfigError, PulsepathError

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
    try:
        url = expand(destination).strip()
    except ConfigError as error:
        return str(error)
    disabled = logging.root.manager.disable
    logging.disable()  # Apprise and urllib3 quote the URL in their records
    try:
        return _send(url, title, body)
    finally:
        logging.disable(disabled)


def _send(url: str, title: str, body: str) -> str | None:
    import apprise

    asset = apprise.AppriseAsset(app_id="pulsepath", app_desc="pulsepath", image_url_mask="", image_url_logo="")
    service = apprise.Apprise.instantiate(url, asset)
    if service is None:
        is_webhook = url.lower().startswith(("http://", "https://"))
        return _post(url, title, body) if is_webhook else "it is not a valid Apprise URL"
    if apprise.Apprise(service).notify(body, title, body_format=apprise.NotifyFormat.TEXT, timeout=_TIMEOUT_SECONDS):
        return None
    return f"the {service.service_name} server could not be reached, or refused the message"


def _post(url: str, title: str, body: str) -> str | None:
    """Apprise's JSON message, but not through Apprise, which takes a query string for options of its own."""
    import requests

    message = {"version": "1.0", "title": title, "message": body, "attachments": [], "type": "info"}
    try:
        response = requests.post(url, json=message, headers={"User-Agent": "pulsepath"}, timeout=_TIMEOUT_SECONDS)
    except requests.RequestException, ValueError:
        return "the webhook could not be reached"
    if response.request.method != "POST":
        return "the webhook redirected the message, which loses it; use the address that it redirects to"
    return None if response.ok else f"the webhook refused the message, with status {response.status_code}"
