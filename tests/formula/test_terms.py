"""R's algebra of terms."""

import pytest

import leastwise as lw


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("area:age + staff", "Intercept staff area:age"),
        ("age:area + area", "Intercept area age:area"),
        ("(area + age + staff)^2 - area:staff", "Intercept area age staff area:age age:staff"),
        ("area * age * staff - 1", "area age staff area:age area:staff age:staff area:age:staff"),
        ("0 + zone + open", "zone[east] zone[north] zone[west] open[True]"),
        ("-1 + area + 1", "Intercept area"),
        ("open / area", "Intercept open[True] open[False]:area open[True]:area"),
        ("area + area:open", "Intercept area area:open[True]"),
        ("C(zone, ref='west')", "Intercept C(zone)[east] C(zone)[north]"),
        ("log( area )+I(age ** 2)", "Intercept log(area) I(age^2)"),
        (
            "open:zone - 1",
            "open[False]:zone[east] open[True]:zone[east] open[False]:zone[north] "
            "open[True]:zone[north] open[False]:zone[west] open[True]:zone[west]",
        ),
    ],
)
def test_terms_come_in_the_order_of_r(shops, right, terms):
    assert lw.fit(shops, f"sales ~ {right}").terms == tuple(terms.split())
