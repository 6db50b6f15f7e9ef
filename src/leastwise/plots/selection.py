"""How the criterion of a search among terms changes with the size of the model."""

from leastwise.errors import OptionError, counted
from leastwise.model.record import Model
from leastwise.plots.chart import Axis, Chart, Mark, Panel

_TITLES = {"bic": "BIC", "aic": "AIC", "cv_mse": "cross-validated MSE", "adj_r2": "adjusted R²"}


def selection(model: Model) -> Chart:
    if (found := model.selection) is None:
        raise OptionError("Only a fit from lw.select has a selection to plot.")
    sizes, chosen, criteria = found.sizes.astype(float), [found.chosen], found.criteria()
    panels = [
        Panel(
            Axis("slopes"),
            Axis(title),
            [
                Mark("line", 0, "best of each size", sizes, criteria[key]),
                Mark("estimates", 1, "chosen", sizes[chosen], criteria[key][chosen]),
            ],
        )
        for key, title in _TITLES.items()
        if key in criteria
    ]
    by = _TITLES[found.search.criterion.replace("cv", "cv_mse")]
    words = f"The {by} is least with {counted(sizes[found.chosen], 'slope')}."
    return Chart("Choosing the terms", words, panels)
