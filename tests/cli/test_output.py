def test_an_empty_cell_of_text_is_not_printed_as_nan(shops, tmp_path, command):
    shops.to_csv(path := tmp_path / "shops.csv", index=False)
    out = command("fit", path, "sales ~ area + staff", "--diagnostics", "--importance").out
    assert "--se HC3" in out and "nan" not in out.lower() and "(rows)" not in out
