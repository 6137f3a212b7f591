"""Settings of the daily list of people to contact, and of its delivery."""

from pydantic import Field

from pulsepath.config.section import Section


class AlertSettings(Section):
    """Who is listed, and where word of the list goes."""

    max_users: int = Field(default=50, ge=1, le=100_000)
    """Most people on a day's list."""
    min_login_days: int = Field(default=3, ge=2)
    """People with fewer login days have no habit to win back, and are not listed."""
    min_silent_days: int = Field(default=3, ge=1)
    """Nobody is listed after a shorter silence, however unusual it is for them."""
    cooldown_days: int = Field(default=14, ge=0)
    """A listed person stays off the list for this many following days."""
    holdout_share: float = Field(default=0.0, ge=0, le=0.5)
    """Share of users, always the same ones, who go to `churn_holdout` instead of the list, so that
    `churn_alert_effect` can show whether contacting people works."""
    return_days: int = Field(default=14, ge=1)
    """A login within this many days of being listed counts as a return in `churn_alert_effect`."""
    destinations: list[str] = Field(default=[], repr=False)
    """Apprise URLs to notify, such as `"${SLACK_WEBHOOK}"`, `"jsons://example.org/hook"` or
    `"mailtos://ops:${SMTP_PASSWORD}@example.org"`. `${NAME}` is read from the environment."""
    include_user_ids: bool = False
    """Put the first 20 people and their reasons in the notification, beside the counts and the list's location."""
    max_age_days: int = Field(default=2, ge=0)
    """A list for a day further back than this is written but not announced, and a failed delivery is given up."""
