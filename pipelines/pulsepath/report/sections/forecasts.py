"""How good the churn models are, and what they go by."""

from collections.abc import Iterator

from pulsepath.report.cards import Table, card
from pulsepath.report.charts import Axis, Chart, plot
from pulsepath.report.groups import SMALLEST_GROUP
from pulsepath.report.lake import Reader
from pulsepath.report.reasons import why_no_forecast
from pulsepath.report.wording import capital, chance, in_words, on

MOST_FEATURES = 12
_MODELS = {
    "blend": "Blend",
    "csf": "Survival forest (CSF)",
    "ltrc_cif": "LTRC-CIF forest",
    "ltrc_rrf": "LTRC-RRF forest",
    "logistic": "Logistic regression",
    "recency": "Days since login alone",
    "incumbent": "The model used until then",
    "served": "pulsepath’s choice on the day",
    "boosting": "Gradient boosting",
    "sksurv_forest": "scikit-survival’s forest",
    "kaplan_meier": "One curve for everyone",
}
_TRIAL = """
    SELECT model, served, brier, auc, calibration_error FROM churn_models
    WHERE trained_on = (SELECT max(trained_on) FROM churn_models) AND brier IS NOT NULL ORDER BY brier, model"""
_FROZEN, _ALONG_PATH = "Forecast from the first day", "Along the path (uses the future)"
_NO_TRIAL = "The history is too short to try a model on days that it has not seen."
_NOT_EVALUATED = "“pulsepath evaluate” fills this in."
_LATEST_SCORE = "SELECT day, predicted_rate, churn_rate, drifted FROM churn_scores ORDER BY day DESC LIMIT 1"


def verdict(lake: Reader) -> Iterator[str]:
    trial = lake.rows_of("churn_models", _TRIAL)
    baseline = next((brier for model, _, brier, *_ in trial if model == "recency"), None)
    for _, served, brier, auc, _ in trial:
        if served and auc and baseline:
            yield (
                f"On days that it had not seen, the model in use ranked a leaver above a stayer {auc:.0%} of the time. "
                f"Its error was {abs(1 - brier / baseline):.0%} {'lower' if brier <= baseline else 'higher'} than "
                "going by days since login alone."
            )
    for day, predicted, real, _ in lake.rows_of("churn_scores", _LATEST_SCORE):
        yield f"The forecast of {on(day)} expected {chance(predicted)} to churn, and {real:.0%} did."
    yield from drift(lake)


def drift(lake: Reader) -> Iterator[str]:
    if any(drifted for *_, drifted in lake.rows_of("churn_scores", _LATEST_SCORE)):
        yield "The churn forecasts have drifted from what happens: treat them with care."


def _named(model: str, served: bool = False) -> str:
    return _MODELS.get(model, capital(in_words(model))) + (", in use" if served else "")


def _why_no_trial(lake: Reader) -> str:
    return _NO_TRIAL if lake.has("churn_models") else why_no_forecast(lake)


@card(
    "Risk models compared",
    "Each was trained on the past and scored on the days after. The Brier score is the error of its probabilities: "
    "lower is better. AUC is how often a leaver is ranked above a stayer: 0.5 is a coin toss.",
)
def models(lake: Reader) -> Table:
    return Table(
        {"Model": "text", "Brier score": ".4f", "AUC": ".3f", "Calibration error": ".1%"},
        [(_named(model, served), *scores) for model, served, *scores in lake.rows(_TRIAL)],
        _why_no_trial(lake),
    )


@card(
    "Can the probabilities be taken at face value?",
    "Calibration of the model in use. On the dashed line, 30% means that 30 in 100 churn. "
    "Above it the model is too hopeful, and below it too gloomy.",
)
def calibration(lake: Reader) -> Chart:
    rows = lake.rows(f"""
        SELECT round(predicted_rate, 4), churn_rate, predicted_rate FROM churn_calibration
        WHERE served AND n_forecasts >= {SMALLEST_GROUP} ORDER BY bin""")
    dots = plot(rows, {"Churned": "dots", "Perfect": "guide"})
    axes = Axis("Chance that the model gave", "share"), Axis("Share who churned", "share")
    return Chart(*axes, [dots], _why_no_trial(lake))


@card(
    "What the models go by", "The features on which the forests split most. They predict churn, and need not cause it."
)
def importance(lake: Reader) -> Chart:
    features = f"""
        SELECT replace(feature, '_', ' '), importance FROM churn_importance
        WHERE question = $1 AND importance > 0 AND ($1 = 'risk' OR model = (
            SELECT arg_max(model, trained_on) FROM lifetime_models WHERE served))
        ORDER BY importance DESC, feature LIMIT {MOST_FEATURES}"""
    plots = [
        plot(lake.rows(features, question), {"Importance": "bar"}, name)
        for question, name in {"risk": "Risk now", "lifetime": "Lifetime"}.items()
    ]
    why = "The forests found nothing to split on." if lake.has("churn_models") else why_no_forecast(lake)
    return Chart(Axis("Feature", "name"), Axis("Share of importance", "share"), plots, why, sideways=True)


@card(
    "Lifetime models compared",
    "The integrated Brier score on people held out of training: lower is better. Scoring along a person’s whole "
    "path uses their future, so it flatters, and no model is chosen by it.",
)
def lifetime_models(lake: Reader) -> Table:
    rows = lake.own("""
        SELECT subject, model, served, ibs_frozen, ibs_path FROM lifetime_models
        WHERE trained_on = (SELECT max(trained_on) FROM lifetime_models) ORDER BY ibs_frozen, model""")
    return Table(
        {"Model": "text", _FROZEN: ".4f", _ALONG_PATH: ".4f"},
        [(_named(model, served), *scores) for model, served, *scores in rows],
        "Too few of this group were held out to score." if lake.has("lifetime_models") else why_no_forecast(lake),
    )


@card(
    "Forecasts against what happened",
    "Each night’s forecasts, once their outcome is known. Lines that part mean that the model has drifted.",
    wide=True,
)
def outcomes(lake: Reader) -> Chart:
    rows = lake.rows("SELECT day, predicted_rate, churn_rate FROM churn_scores ORDER BY day")
    return Chart(
        Axis("Day of the forecast", "date"),
        Axis("Share who churn", "share"),
        [plot(rows, {"Expected": "line", "Happened": "line"})],
        "No forecast is old enough for its outcome to be known.",
    )


@card(
    "Backtest",
    "Forecasts replayed on past days, each from only what was known then. "
    "The last column is the share of those ranked highest who did churn.",
)
def backtest(lake: Reader) -> Table:
    pooled = """
        SELECT evaluated_on, model, brier, auc, list_precision FROM churn_backtest
        WHERE forecast_day IS NULL ORDER BY brier, model"""
    rows = lake.rows_of("churn_backtest", pooled)
    return Table(
        {"Model": "text", "Brier score": ".4f", "AUC": ".3f", "Top of the list": ".0%"},
        [(_named(model), *scores) for _, model, *scores in rows],
        _NOT_EVALUATED,
        note=f"As of {on(rows[0][0])}." if rows else "",
    )


@card(
    "Lifetime models over many splits",
    "The mean integrated Brier score: lower is better. Models closer than their spread are as good as tied.",
)
def splits(lake: Reader) -> Table:
    rounds = """
        SELECT subject, evaluated_on, model, ibs_frozen, ibs_frozen_sd, ibs_path FROM lifetime_evaluation
        WHERE stage = 'rounds' ORDER BY ibs_frozen, model"""
    rows = lake.own_of("lifetime_evaluation", rounds)
    return Table(
        {"Model": "text", _FROZEN: ".4f", "Spread": ".4f", _ALONG_PATH: ".4f"},
        [(_named(model), *scores) for _, model, *scores in rows],
        _NOT_EVALUATED,
        note=f"As of {on(rows[0][0])}." if rows else "",
    )


CARDS = [models, calibration, importance, lifetime_models, outcomes, backtest, splits]
