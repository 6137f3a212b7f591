"""How good the churn models are, and what they go by."""

from collections.abc import Iterator

from pulsepath.report.blocks import Block, Reader, Table
from pulsepath.report.charts import Axis, Chart, plot
from pulsepath.report.history import why_no_forecast
from pulsepath.report.segments import SMALLEST_GROUP
from pulsepath.report.wording import on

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
    latest = "SELECT day, predicted_rate, churn_rate, drifted FROM churn_scores ORDER BY day DESC LIMIT 1"
    for day, predicted, real, drifted in lake.rows_of("churn_scores", latest):
        drift = " The forecasts have drifted: treat them with care." if drifted else ""
        yield f"The forecast of {on(day)} expected {predicted:.0%} to churn, and {real:.0%} did.{drift}"


def blocks(lake: Reader) -> Iterator[Block]:
    if lake.has("churn_models"):
        yield Table(
            "Risk models compared",
            "Each was trained on the past and scored on the days after. The Brier score is the error of its "
            "probabilities: lower is better. An AUC of 0.5 is a coin toss, and 1 is perfect.",
            {"Model": "", "Brier score": ".4f", "AUC": ".3f", "Calibration error": ".1%"},
            [(_named(model, served), *scores) for model, served, *scores in lake.rows(_TRIAL)],
            if_empty=_NO_TRIAL,
        )
        yield _calibration(lake)
    if lake.has("churn_models") or lake.has("lifetime_models"):
        yield _importance(lake)
    yield _lifetime_models(lake)
    if lake.has("churn_scores"):
        yield Chart(
            "Forecasts against what happened",
            "Each night’s forecasts, once their outcome is known. Lines that part mean that the model has drifted.",
            Axis("Day of the forecast", "date"),
            Axis("Share who churn", "share"),
            [
                plot(
                    lake.rows("SELECT day, predicted_rate, churn_rate FROM churn_scores ORDER BY day"),
                    {"Expected": "line", "Happened": "line"},
                )
            ],
        )
    yield from _evaluation(lake)


def _evaluation(lake: Reader) -> Iterator[Table]:
    """What `pulsepath evaluate` found, if it has been run."""
    backtest = """
        SELECT evaluated_on, model, brier, auc, list_precision FROM churn_backtest
        WHERE forecast_day IS NULL ORDER BY brier, model"""
    if rows := lake.rows_of("churn_backtest", backtest):
        yield Table(
            f"Backtest of {on(rows[0][0])}",
            "Forecasts replayed on past days, each from only what was known then. "
            "The last column is the share of those ranked highest who did churn.",
            {"Model": "", "Brier score": ".4f", "AUC": ".3f", "Top of the list": ".0%"},
            [(_named(model), *scores) for _, model, *scores in rows],
        )
    rounds = """
        SELECT evaluated_on, model, ibs_frozen, ibs_frozen_sd, ibs_path FROM lifetime_evaluation
        WHERE stage = 'rounds' AND segment = 'all' ORDER BY ibs_frozen, model"""
    if rows := lake.rows_of("lifetime_evaluation", rounds):
        yield Table(
            f"Lifetime models over many splits, {on(rows[0][0])}",
            "The mean integrated Brier score: lower is better. Models closer than their spread are as good as tied.",
            {"Model": "", _FROZEN: ".4f", "Spread": ".4f", _ALONG_PATH: ".4f"},
            [(_named(model), *scores) for _, model, *scores in rows],
        )


def _named(model: str, served: bool = False) -> str:
    return _MODELS.get(model, model.replace("_", " ").capitalize()) + (", in use" if served else "")


def _calibration(lake: Reader) -> Chart:
    rows = lake.rows(f"""
        SELECT predicted_rate, churn_rate, predicted_rate FROM churn_calibration
        WHERE served AND n_forecasts >= {SMALLEST_GROUP} ORDER BY bin""")
    return Chart(
        "Can the probabilities be taken at face value?",
        "Calibration of the model in use. On the dashed line, 30% means that 30 in 100 churn. "
        "Above it the model is too hopeful, and below it too gloomy.",
        Axis("Chance that the model gave", "share"),
        Axis("Share who churned", "share"),
        [plot(rows, {"Churned": "dots", "Perfect": "guide"})],
        if_empty=_NO_TRIAL,
    )


def _importance(lake: Reader) -> Chart:
    features = f"""
        SELECT replace(feature, '_', ' '), importance FROM churn_importance
        WHERE question = $1 AND importance > 0 AND ($1 = 'risk' OR model = (
            SELECT arg_max(model, trained_on) FROM lifetime_models WHERE served))
        ORDER BY importance DESC, feature LIMIT {MOST_FEATURES}"""
    return Chart(
        "What the models go by",
        "The features on which the forests split most. They predict churn, and need not cause it.",
        Axis("Feature", "name"),
        Axis("Share of importance", "share"),
        [
            plot(lake.rows(features, question), {"Importance": "bar"}, name)
            for question, name in {"risk": "Risk now", "lifetime": "Lifetime"}.items()
        ],
        sideways=True,
        if_empty="The forests found nothing to split on.",
    )


def _lifetime_models(lake: Reader) -> Table:
    rows = lake.rows("""
        SELECT model, served, ibs_frozen, ibs_path FROM lifetime_models
        WHERE segment = 'all' AND trained_on = (SELECT max(trained_on) FROM lifetime_models)
        ORDER BY ibs_frozen, model""")
    return Table(
        "Lifetime models compared",
        "The integrated Brier score on people held out of training: lower is better. Scoring along a person’s whole "
        "path uses their future, so it flatters, and no model is chosen by it.",
        {"Model": "", _FROZEN: ".4f", _ALONG_PATH: ".4f"},
        [(_named(model, served), *scores) for model, served, *scores in rows],
        if_empty=why_no_forecast(lake, "too little data for lifetime forecasts"),
    )
