"""From raw clicks to a webhook, on an app too small for a model."""

from datetime import UTC, datetime, timedelta

from tests.lakes import Project

TODAY = datetime.now(UTC).date()


def test_a_small_app_gets_the_ecdf_list_once_and_none_when_its_feed_stops(tmp_path, webhook):
    webhook.start()
    project = Project.of_clicks(tmp_path, '[alerts]\ndestinations = ["${HOOK}"]\nmax_age_days = 9\ncooldown_days = 0')
    last_data = TODAY - timedelta(days=4)
    visits = [(f"u{user}", n) for user in range(30) for n in range(30)] + [("stopped", n) for n in range(9, 30)]
    project.clicks("all.csv", *(f"{user},{last_data - timedelta(days=n)} 12:00:00,home" for user, n in visits))

    project.run("--until", "alerts").run("--until", "alerts")
    listed = project.rows("SELECT day, user_id, reason, churn_probability, basis FROM churn_alerts")
    assert listed == [(last_data, "stopped", "usually back within 1 day; silent for 9", None, "ecdf")]
    assert project.rows("FROM churn_risk") == []
    [(notes,)] = project.rows("SELECT array_to_string(notes, ' ') FROM runs WHERE step = 'churn'")
    assert "too few users to learn from (31, and 50 are needed)" in notes and "falls back to the ECDF flags" in notes
    [post] = webhook.received
    assert "unusual silences alone" in post["message"]

    assert project.cli("run", "--date", last_data + timedelta(days=3)) == 1
    assert "freshness" in project.rows("SELECT error FROM runs WHERE status = 'failed'")[0][0]
    assert (len(project.rows("FROM churn_alerts")), len(webhook.received)) == (1, 1)
