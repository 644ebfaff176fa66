use crate::format;

#[test]
fn files_take_the_canonical_style() {
    for (given, wanted) in [
        (
            "a b{\n\tc=1\nlong=[\n1,\n]\n名前=2 # x\nd=true # y\n}\n",
            "a \"b\" {\n  c = 1\n  long = [\n    1,\n  ]\n  名前 = 2    # x\n  d  = true # y\n}\n",
        ),
        ("a = f({\nb=1\n})\n", "a = f({\n  b = 1\n})\n"),
        ("a = [ for x in[1]: - x if ! x ]\n", "a = [for x in [1] : -x if !x]\n"),
        ("a = b ? - 1 : c -1\n", "a = b ? -1 : c - 1\n"),
        ("a = provider :: b :: c (d [ * ] . e ...)\n", "a = provider::b::c(d[*].e...)\n"),
        (
            "a = \"${ {b=1} } %{ if c }d%{ endif ~}\"\n",
            "a = \"${ { b = 1 } } %{if c}d%{endif~}\"\n",
        ),
        ("a=<<-X\n   ${ b }\n X\nlong=1\n", "a    = <<-X\n   ${b}\n X\nlong = 1\n"),
        ("\u{feff}a=\"${b}\" # c\r\nd=1\r\n", "a = b # c\r\nd = 1\r\n"),
        ("a = \"${b ?\n1 : 2}\"\n", "a = (b ?\n1 : 2)\n"),
        (
            "variable a {\ntype = \"map\"\nb {\ntype = set\n}\n}\n",
            "variable \"a\" {\n  type = map(string)\n  b {\n    type = set\n  }\n}\n",
        ),
    ] {
        assert_eq!(format(given).unwrap(), wanted);
    }
}

#[test]
fn nothing_is_lost_or_broken() {
    for text in
        ["a /* note */ \"b$${c}\" {}\n", "a = \"${(b)\n+ (c)}\"\n", "a = \"${b # note\n+ c}\"\n"]
    {
        assert_eq!(format(text).unwrap(), text);
    }
    assert!(format("a = = 1\n").is_err());
}
