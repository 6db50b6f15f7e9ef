"""Means, pairs, ANOVA and absorbed effects from the command."""

from support import digits

import leastwise as lw

FORMULA = "sales ~ zone * open + log(area)"


def test_the_command_gives_them(shops, tmp_path, command):
    shops.to_csv(path := tmp_path / "shops.csv", index=False)
    fit, words = lw.fit(path, FORMULA), ("--means", "zone", "--pairs", "zone", "--by", "open")
    got = command("fit", path, FORMULA, *words, "--anova", "3", "--json").json()
    assert got["means"] == fit.means("zone", "open").to_dicts()
    assert got["pairs"] == fit.pairs("zone", "open").to_dicts()
    assert got["anova"] == fit.anova(3).to_dicts() and "effects" not in got
    assert "Tukey" in command("fit", path, FORMULA, *words).out


def test_the_command_lists_the_effects(shops, tmp_path, command):
    shops.to_csv(path := tmp_path / "shops.csv", index=False)
    words = "fit", path, "sales ~ area | zone", "--absorbed-effects"
    want = lw.fit(shops, "sales ~ 0 + zone + area").coef[:3]
    got = command(*words, "--json").json()["absorbed_effects"]
    assert digits([row["effect"] for row in got], want) >= 10
    assert "north" in command(*words).out
