from evalstream.cli.terminal import plain, table


def test_control_characters_are_spelled_out():
    assert plain("é\x1b[2J\r\x9b\u202e\ud800\t\n") == "é\\x1b[2J\\r\\x9b\\u202e\\ud800\t\n"


def test_a_table_takes_no_text_for_markup(capsys):
    table(["[b]Name", "Runs"], [["[/red] :smile: \x1b[2J" + "x" * 200, 12000], ["b", None]], "[i]Title")
    title, header, _, first, second = capsys.readouterr().out.splitlines()
    assert (title, header.split(), second.strip()) == ("[i]Title", ["[b]Name", "Runs"], "b")
    assert first.split() == ["[/red]", ":smile:", "\\x1b[2J" + "x" * 200, "12,000"]
