"""Which contacts count as evidence, and what the list makes of them."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from tests.churn.planted import DAY, QUICK_CONFIG, ago, events, supply_empty
from tests.sandbox import Sandbox

EFFECT = (
    "SELECT n_contacted, n_held_out, difference, verdict, n_more_needed FROM contact_effect WHERE breakdown = 'all'"
)


def toss(user, day, status="contacted", probability=0.5):
    return {"user_id": user, "day": day, "ts": f"{day} 11:00:00", "status": status, "probability": probability}


def effect_of(folder, logins, contacts, spells=()):
    """Logins are at noon, unless they come with an hour."""
    lake = supply_empty(Sandbox(folder, checks=False), "contact_trials", "contact_effect").put("contacts", contacts)
    lake.put("login_traits", [{"last_hour": 12.0, **login} for login in logins]).put("unobserved_spells", list(spells))
    lake.put("memberships", [{"user_id": user, "cell": 1} for user in {login["user_id"] for login in logins}])
    lake.put("breakdown_groups", [{"cell": 1, "breakdown": "all", "segment": "all"}])
    return lake.build("contact_trials", "contact_effect", day=DAY)


def test_a_return_is_a_login_after_the_toss_and_within_its_observed_days(tmp_path):
    tossed = DAY - timedelta(days=20)
    visits = {"before it": (0, 9), "after it": (0, 15), "last day": (14, 9), "too late": (15, 9), "outage": (16, 9)}
    logins = [{"user_id": u, "day": tossed + timedelta(days=n), "last_hour": hour} for u, (n, hour) in visits.items()]
    others = ["not reached", "long outage", "too recent", "certain", "no coin"]
    logins += [{"user_id": user, "day": tossed - timedelta(days=5)} for user in [*visits, *others]]
    contacts = [toss(user, tossed) for user in [*visits, "long outage"]] + [
        toss("not reached", tossed, "not_reached"),
        toss("too recent", DAY - timedelta(days=13)),
        toss("certain", tossed, probability=1),
        toss("no coin", tossed, probability=None),
    ]
    spells = [
        {"feed": "events", "user_id": user, "first_day": tossed + timedelta(2), "last_day": tossed + timedelta(last)}
        for user, last in (("outage", 3), ("long outage", 9))
    ]
    lake = effect_of(tmp_path, logins, contacts, spells)
    assert dict(lake.rows("SELECT user_id, returned FROM contact_trials WHERE treated")) == {
        "before it": False,
        "after it": True,
        "last day": True,
        "too late": False,
        "outage": True,
        "not reached": False,
    }


@pytest.mark.parametrize(("probability", "verdict"), [(None, "too few to tell"), (0.5, "invalid")])
def test_contacts_that_went_to_the_likeliest_returners_show_no_effect(tmp_path, probability, verdict):
    logins = [{"user_id": f"u{n}", "day": day} for n in range(400) for day in ago(40, *[25] * (n < 300))]
    contacts = [toss(f"u{n}", ago(30)[0], "contacted" if n < 300 else "held_out", probability) for n in range(400)]
    [(_, _, difference, found, n_more)] = effect_of(tmp_path, logins, contacts).rows(EFFECT)
    assert found == verdict
    if probability is None:
        # A fixed-sample test of 5 points, on a rate of a half with a fifth held out, needs 4,900.
        assert difference is None and 4_900 < n_more < 12_000


def test_the_list_learns_who_responds_and_leaves_out_those_driven_away(tmp_path):
    random, logins, contacts = np.random.default_rng(0), {}, []
    chances = {"coached": (0.2, 0.8), "solo": (0.6, 0.3)}
    plans = {f"u{n}": "solo" if n % 2 else "coached" for n in range(1260)}
    for n, (user, plan) in enumerate(plans.items()):
        stop = 6 if n >= 1200 else int(random.integers(25, 60))
        logins[user] = ago(*range(stop, stop + int(random.integers(7, 12))))
        if n < 1200:
            treated = int(random.random() < 0.5)
            contacts.append(toss(user, ago(stop - 5)[0], ["held_out", "contacted"][treated]))
            logins[user] += ago(stop - 7) * (random.random() < chances[plan][treated])
    lake = Sandbox(tmp_path, 'breakdowns = ["plan"]\n' + QUICK_CONFIG)
    pushes = events(
        {row["user_id"]: [row["day"] + timedelta(days=1)] for row in contacts if row["status"] == "contacted"}
    )
    lake.put("events", pd.concat([events(logins), pushes.assign(is_passive=True)]))
    stated = pd.DataFrame({"user_id": list(plans), "attribute": "plan", "value": list(plans.values())})
    lake.put("user_attributes", stated.assign(valid_from=ago(999)[0])).put("contacts", contacts)
    lake.put("unobserved_spells").put("feed_health").build("churn_alerts", "contact_effect", day=DAY)

    listed = lake.rows("SELECT user_id, basis, expected_gain FROM churn_alerts")
    assert {(plans[user], basis) for user, basis, _ in listed} == {("coached", "uplift")}
    assert np.mean([gain for *_, gain in listed]) == pytest.approx(0.6, abs=0.15)
    by_plan = lake.rows("SELECT lower, upper, verdict FROM contact_effect WHERE breakdown = 'plan' ORDER BY segment")
    assert [verdict for *_, verdict in by_plan] == ["better", "worse"]
    assert all(lower < truth < upper for (lower, upper, _), truth in zip(by_plan, (0.6, -0.3), strict=True))

    lake.checks = False
    lake.build("gain_models", day=DAY + timedelta(days=1))
    assert lake.rows("SELECT trained_on, served FROM gain_models") == [(DAY, True)]
