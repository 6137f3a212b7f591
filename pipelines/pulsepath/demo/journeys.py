"""The app's five kinds of session, each a Markov chain over its screens. Clustering should find them again."""

import numpy as np
from numpy.typing import NDArray

START, EXIT = "(start)", "(exit)"
STRAY_TAP_SHARE = 0.02

# Per kind of session and screen, the relative weight of each next screen.
JOURNEYS: dict[str, dict[str, dict[str, int]]] = {
    "check_in": {
        START: {"home": 6, "reminders": 4},
        "reminders": {"dashboard": 6, "home": 2, EXIT: 1},
        "home": {"dashboard": 7, "weekly_goal": 3},
        "dashboard": {"weekly_goal": 4, "history": 3, "heart_rate": 2, EXIT: 2},
        "weekly_goal": {"dashboard": 2, "badges": 3, EXIT: 4},
        "history": {"heart_rate": 3, "dashboard": 2, EXIT: 3},
        "heart_rate": {"dashboard": 2, "history": 1, EXIT: 4},
        "badges": {"dashboard": 2, EXIT: 5},
    },
    "workout": {
        START: {"home": 7, "plan": 3},
        "home": {"plan": 6, "coach": 4},
        "coach": {"plan": 5, "routes": 3, EXIT: 1},
        "plan": {"workout": 6, "routes": 3, "coach": 1},
        "routes": {"route_map": 8, "plan": 2},
        "route_map": {"workout": 6, "routes": 3, EXIT: 1},
        "workout": {"summary": 9, EXIT: 1},
        "summary": {"badges": 2, "heart_rate": 2, "share": 1, EXIT: 4},
        "heart_rate": {"summary": 3, EXIT: 4},
        "badges": {"share": 2, EXIT: 5},
        "share": {EXIT: 1},
    },
    "learning": {
        START: {"home": 7, "library": 3},
        "home": {"library": 8, "lesson": 2},
        "library": {"lesson": 6, "article": 3, "video": 2},
        "article": {"library": 4, "article": 2, EXIT: 3},
        "lesson": {"video": 5, "quiz": 3, "library": 1, EXIT: 1},
        "video": {"quiz": 4, "lesson": 2, "video": 1, EXIT: 2},
        "quiz": {"quiz_result": 9, EXIT: 1},
        "quiz_result": {"lesson": 3, "quiz": 1, "badges": 1, EXIT: 4},
        "badges": {"library": 2, EXIT: 5},
    },
    "social": {
        START: {"home": 5, "feed": 3, "chat": 2},
        "home": {"feed": 6, "team": 4},
        "feed": {"team": 3, "challenge": 3, "share": 1, "feed": 2, EXIT: 2},
        "team": {"leaderboard": 5, "chat": 3, "feed": 1},
        "leaderboard": {"challenge": 3, "team": 2, "profile": 1, EXIT: 3},
        "challenge": {"leaderboard": 4, "feed": 2, EXIT: 2},
        "chat": {"team": 3, "feed": 2, EXIT: 3},
        "share": {"feed": 5, EXIT: 2},
        "profile": {"leaderboard": 4, EXIT: 2},
    },
    "set_up": {
        START: {"welcome": 7, "home": 3},
        "welcome": {"profile": 8, EXIT: 1},
        "home": {"settings": 7, "profile": 1, EXIT: 2},
        "profile": {"pair_device": 5, "settings": 3, EXIT: 2},
        "pair_device": {"settings": 3, "help": 2, "home": 2, EXIT: 3},
        "settings": {"reminders": 4, "help": 2, "pair_device": 1, EXIT: 3},
        "reminders": {"settings": 3, EXIT: 4},
        "help": {"pair_device": 2, "settings": 2, EXIT: 4},
    },
}
KINDS = list(JOURNEYS)
SCREENS = sorted({screen for journey in JOURNEYS.values() for screen in journey} - {START})
OUTSIDE = len(SCREENS)  # The state before a session as a row, and after it as a column.


def transition_probabilities() -> NDArray[np.float64]:
    """Kinds by screens by next screens. A stray tap lands anywhere, and off its journey a session goes home or ends."""
    state = {name: index for index, name in enumerate(SCREENS)} | {START: OUTSIDE, EXIT: OUTSIDE}
    weights = np.zeros((len(KINDS), OUTSIDE + 1, OUTSIDE + 1))
    for kind, journey in enumerate(JOURNEYS.values()):
        for screen in [*SCREENS, START]:
            for following, weight in journey.get(screen, {"home": 2, EXIT: 1}).items():
                weights[kind, state[screen], state[following]] = weight
    probabilities = weights / weights.sum(axis=2, keepdims=True) * (1 - STRAY_TAP_SHARE)
    probabilities[:, :, :OUTSIDE] += STRAY_TAP_SHARE / OUTSIDE
    return probabilities


def walk(kinds: NDArray[np.intp], rng: np.random.Generator) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Draw a path for each session. Returns each screen view's session and screen, in session order."""
    width = OUTSIDE + 1
    # Row r's cumulative probabilities span (r, r + 1], so one sorted search draws from any mix of rows.
    rows = transition_probabilities().reshape(-1, width)
    edges = (rows.cumsum(axis=1).clip(max=1) + np.arange(len(rows))[:, None]).ravel()
    going, screen = np.arange(len(kinds)), np.full(len(kinds), OUTSIDE)
    sessions, screens = [going[:0]], [screen[:0]]
    while len(going):
        screen = edges.searchsorted(kinds[going] * width + screen + rng.random(len(going))) % width
        going, screen = going[screen != OUTSIDE], screen[screen != OUTSIDE]
        sessions.append(going)
        screens.append(screen)
    session = np.concatenate(sessions)
    order = session.argsort(kind="stable")
    return session[order], np.concatenate(screens)[order]
