"""A typed grammar of expressions. In a rule, `@name` stands for anything that `name` produces.

Rules are separated by ` ¦ ` or by a line break. Every choice comes from one seeded generator.
"""

import random
import re
from dataclasses import dataclass

UNKNOWN = "terraform_data.unknown"
STAND_INS = str.maketrans({"∅": "", "␣": " ", "⏎": "\n"})

# For each type: its literals, and the expressions that produce it from others.
TYPES = {
    "string": (
        r"""
        "" ¦ "a" ¦ "b" ¦ "ab" ¦ "a,b" ¦ "1" ¦ "2.50" ¦ "true" ¦ "k" ¦ "@text" ¦ "@text@text@text"
        """,
        r"""
        "p-${@any}" ¦ "${@string}${@number}" ¦ "${@string}" ¦ "a ${~ @string ~} b"
        "%{ if @bool }y${@string}%{ else }n%{ endif }" ¦ "x-%{ if @bool ~} y %{~ endif }"
        "%{ for k, v in @collection }${k}=${v};%{ endfor }" ¦ tostring(@any) ¦ upper(@string)
        lower(@string) ¦ title(@string) ¦ chomp(@string) ¦ trimspace(@string) ¦ strrev(@string)
        trim(@string, @string) ¦ trimprefix(@string, @string) ¦ trimsuffix(@string, @string)
        substr(@string, @small, @small) ¦ indent(@small, @string) ¦ join(@string, @sequence)
        join(",", @sequence, @sequence) ¦ replace(@string, @string, @string) ¦ md5(@string)
        sha1(@string) ¦ sha256(@string) ¦ sha512(@string) ¦ base64sha256(@string)
        base64sha512(@string) ¦ base64encode(@string) ¦ base64decode(base64encode(@string))
        base64gzip(@string) ¦ urlencode(@string) ¦ jsonencode(@any) ¦ yamlencode(@any)
        format("@verb", @any) ¦ format("x-%s-%v", @string, @any) ¦ uuidv5("dns", @string)
        basename(@string) ¦ dirname(@string) ¦ core::lower(@string) ¦ coalesce(@string, @string)
        templatestring(path.module, @mapping) ¦ provider::terraform::encode_expr([@any])
        """,
    ),
    "number": (
        """
        @small ¦ @small ¦ @small ¦ 0.5 ¦ 0.1 ¦ 2.75 ¦ 1e-7 ¦ 1234567 ¦ 1e21 ¦ 9223372036854775807
        123456.789 ¦ 255 ¦ 1e100
        """,
        """
        (@number + @number) ¦ (@number - @number) ¦ (@number * @number) ¦ (@number / @number)
        (@number % @number) ¦ (-@number) ¦ abs(@number) ¦ ceil(@number) ¦ floor(@number)
        max(@number, @number) ¦ min(@number, @number) ¦ max(@sequence...) ¦ sum(@sequence)
        pow(@number, @number) ¦ log(@number, @number) ¦ signum(@number) ¦ length(@collection)
        length(@string) ¦ index(@sequence, @any) ¦ tonumber(@any) ¦ parseint(@string, 16)
        """,
    ),
    "bool": (
        "true ¦ false",
        """
        (@any == @any) ¦ (@any != null) ¦ (@sequence == @sequence) ¦ (@string != @string)
        (@number < @number) ¦ (@number >= @number) ¦ (@number == @number) ¦ (@number > @number)
        (@number <= @number) ¦ (@bool && @bool) ¦ (@bool || @bool) ¦ (!@bool) ¦ can(@any)
        contains(@sequence, @any) ¦ alltrue([@bool, @bool]) ¦ anytrue([@bool, @bool])
        startswith(@string, @string) ¦ endswith(@string, @string) ¦ strcontains(@string, @string)
        tobool(@any) ¦ issensitive(@any)
        """,
    ),
    "sequence": (
        """
        [] ¦ [@string] ¦ [@string, @string] ¦ [@number, @number] ¦ [@any, @any] ¦ [@any]
        tolist([@string, @string]) ¦ toset([@string, @string]) ¦ tolist([@number])
        toset([@number, @number, @number]) ¦ [@mapping, @mapping] ¦ [@sequence, @sequence]
        """,
        """
        tolist(@sequence) ¦ toset(@sequence) ¦ concat(@sequence, @sequence) ¦ flatten(@sequence)
        distinct(@sequence) ¦ compact(@sequence) ¦ reverse(@sequence) ¦ sort(@sequence)
        slice(@sequence, @small, @small) ¦ slice(@sequence, 0, 1) ¦ chunklist(@sequence, @small)
        coalescelist(@sequence, @sequence) ¦ keys(@mapping) ¦ values(@mapping) ¦ range(@number)
        range(@small, @number, @number) ¦ split(@string, @string) ¦ setunion(@sequence, @sequence)
        setintersection(@sequence, @sequence) ¦ setsubtract(@sequence, @sequence)
        setproduct(@sequence, @sequence) ¦ matchkeys(@sequence, @sequence, @sequence)
        formatlist("%v-%s", @any, @sequence) ¦ [for v in @collection : v] ¦ @any[*]
        [for k, v in @collection : [k, @any] if @bool] ¦ @sequence[*].a ¦ @sequence[*][0]
        regexall("[a-z]", @string) ¦ regex("(.)(b)?", @string) ¦ tolist([@any, @any, @any])
        """,
    ),
    "mapping": (
        """
        {} ¦ { a = @any } ¦ { a = @string, b = @string } ¦ { a = @number, k = @any } ¦ { b = @any }
        tomap({ a = @string }) ¦ tomap({ k = @number, b = @number }) ¦ { a = @sequence }
        """,
        """
        tomap(@mapping) ¦ merge(@mapping, @mapping) ¦ merge(@sequence...) ¦ transpose(@mapping)
        zipmap(@sequence, @sequence) ¦ { (@string) = @any } ¦ { for k, v in @collection : k => v }
        { for v in @sequence : @string => v... } ¦ { for k, v in @mapping : v => k if @bool }
        tomap({ a = @any, b = @any })
        """,
    ),
    "any": (
        "@string ¦ @number ¦ @bool ¦ @sequence ¦ @mapping ¦ @null",
        """
        @sequence[@small] ¦ @collection[@any] ¦ @mapping.a ¦ @mapping[@string] ¦ one(@sequence)
        element(@sequence, @number) ¦ lookup(@mapping, @string, @any) ¦ lookup(@mapping, "a")
        coalesce(@any, @any) ¦ try(@any, @any) ¦ jsondecode(jsonencode(@any)) ¦ ephemeralasnull(@any)
        yamldecode(yamlencode(@any)) ¦ (@bool ? @any : @any) ¦ (@bool ? @sequence : @sequence)
        (@bool ? @mapping : @mapping) ¦ nonsensitive(@any) ¦ @string ¦ @number ¦ @bool ¦ @sequence
        @mapping ¦ @string ¦ @sequence ¦ @mapping
        """,
    ),
}

UNKNOWNS = {
    "string": "U.id ¦ U.output.string",
    "number": "U.output.number ¦ length(U.output.list)",
    "bool": "U.output.bool",
    "sequence": "U.output.list ¦ U.output.set ¦ U.output.tuple ¦ split(U.id, U.id)",
    "mapping": "U.output.map ¦ U.output",
    "any": "jsondecode(U.id)",
}

# Pieces of expressions, and of the small languages inside strings.
FRAGMENTS = {
    "collection": "@sequence ¦ @mapping",
    "null": "null ¦ null ¦ tostring(null) ¦ tolist(null) ¦ (true ? null : { a = 1 })",
    "small": "0 ¦ 0 ¦ 1 ¦ 1 ¦ 2 ¦ 3 ¦ 7 ¦ (-1) ¦ (-2)",
    "text": r"""
        a ¦ Bc ¦ \u0020 ¦ \u0020\u0020 ¦ \n ¦ \r\n ¦ \t ¦ / ¦ . ¦ - ¦ é ¦ e\u0301 ¦ ß ¦ ǆ ¦ \" ¦ \\ ¦ <&
        \U0001F1F3\U0001F1F4 ¦ नमस्ते ¦ ᾳ ¦ \u2028 ¦ \u00a0 ¦ 7 ¦ : ¦ # ¦ some words that run on for long
        """,
    "prose": "@text ¦ @prose@prose ¦ @text@prose@text ¦ @text@text@text@text@text@text",
    "verb": "%@flag@flag@width@letter ¦ %@letter ¦ %@flag@width@letter|%[1]v",
    "flag": r"∅ ¦ ∅ ¦ ∅ ¦ 0 ¦ - ¦ + ¦ # ¦ \u0020",
    "width": "∅ ¦ 7 ¦ 12 ¦ .0 ¦ .3 ¦ 9.2 ¦ . ¦ 3.10",
    "letter": "v ¦ s ¦ q ¦ d ¦ x ¦ X ¦ o ¦ b ¦ f ¦ e ¦ E ¦ g ¦ G ¦ t",
    "pattern": """
        @atom ¦ @atom@repeat ¦ @atom@atom@repeat ¦ @pattern|@atom ¦ (@pattern)@repeat@atom
        (?P<n>@pattern) ¦ (?i)@pattern ¦ (?:@pattern)@repeat ¦ (?s-m:@pattern) ¦ (@atom)(@atom)?
        """,
    "atom": r"""
        a ¦ b ¦ . ¦ ^ ¦ $ ¦ \\d ¦ \\W ¦ \\s ¦ \\b ¦ \\B ¦ \\pL ¦ \\p{^Lu} ¦ \\. ¦ \\_ ¦ \\< ¦ \\1 ¦ \\z ¦ \\Z
        \\x41 ¦ \\012 ¦ \\Q.*\\E ¦ é ¦ } ¦ ] ¦ - ¦ # ¦ [@member] ¦ [^@member@member] ¦ [@member@member@member]
        """,
    "member": r"""
        a ¦ a-z ¦ - ¦ ] ¦ [ ¦ ^ ¦ && ¦ ~~ ¦ \\d ¦ \\W ¦ \\] ¦ \\- ¦ [:upper:] ¦ [:^alpha:] ¦ \\pL ¦ . ¦ \\b
        """,
    "repeat": "∅ ¦ * ¦ + ¦ ? ¦ *? ¦ {2} ¦ {1,} ¦ {0,2} ¦ {,2} ¦ {2,1} ¦ {01} ¦ ++ ¦ {x}",
    "haystack": r"""ab aB1-_ ¦ é.*A\n]aa ¦ a{,2}b#[^ ¦ ∅ ¦ @prose""",
    "substitute": "<$0> ¦ $1 ¦ $${1}x ¦ $n- ¦ $$. ¦ $01 ¦ $${n ¦ ∅ ¦ $2$1",
    "yaml": r"""
        @scalar ¦ @scalar ¦ k: @scalar\nj: @scalar ¦ - @scalar\n- @scalar ¦ [@scalar, @scalar]
        {@scalar: 1} ¦ a: &x @scalar\nb: *x ¦ a: &x {p: 1}\nb:\n  <<: @merged ¦ k: @block\n  x\n\n   y\n\n
        ---\n@scalar\n... ¦ # c\n@scalar # d ¦ k:\n- @scalar\n-\n  j: 1 ¦ k:\t@scalar\r\n ¦ k: @block\n  x
        k: [\n@scalar,\n@scalar\n] ¦ k:\n  j: {\n  a: @scalar }#c ¦ k: @block\n  @word ¦ k: \"@word\n@word\"
        """,
    "merged": "*x ¦ [*x] ¦ [*x, {q: 2}] ¦ 1 ¦ ~ ¦ {z: 1}",
    "block": "| ¦ > ¦ |- ¦ >+ ¦ |+ ¦ |1",
    "scalar": "@word ¦ @word ¦ @word ¦ '@word' ¦ @tag @word ¦ !!str '@word'",
    "tag": "!!str ¦ !!int ¦ !!float ¦ !!bool ¦ !!null ¦ !!binary ¦ !!timestamp ¦ !!map ¦ !x",
    "word": """
        a ¦ ∅ ¦ ~ ¦ y ¦ No ¦ TRUE ¦ oN ¦ 1 ¦ -0 ¦ +1.5 ¦ 1e3 ¦ 1E+3 ¦ .5e ¦ 1_0 ¦ 0x1f ¦ -0x1f ¦ 0X1F ¦ 0o17 ¦ 0o8
        007 ¦ 0b1 ¦ .inf ¦ +.INF ¦ .nan ¦ 1.2.3 ¦ - ¦ . ¦ 1-2 ¦ 2031-4-5 ¦ 2031-02-30 ¦ 2031-04-05 6:07:08 ¦ << ¦ =
        2031-04-05t06:07:08Z ¦ 2031-04-05T06:07:08 ¦ aGk= ¦ a b ¦ a:b ¦ [] ¦ {} ¦ inf
        """,
    "json": r"""
        1.0 ¦ -0 ¦ 1e2 ¦ \"a\\u0041\" ¦ null ¦ true ¦ [@json, @json] ¦ {\"a\": @json, \"b\": @json} ¦ []
        {\"a\": @json, \"a\": @json} ¦ \t@json\n ¦ @json 1 ¦ \"\\x\" ¦ 1. ¦ nul ¦ \ufeff1
        """,
    "csv": r"@cell,b\n@cell,@cell ¦ a\r\n@cell\r\n\r\n@cell\n ¦ @cell ¦ \ufeffa,b\n@cell,1\r",
    "cell": r"""x ¦ ∅ ¦ \"q,\"\"\" ¦ \u0020y ¦ a\"b ¦ \"a\"b ¦ \"l\nm\" ¦ \"open ¦ 1 ¦ a\rb""",
    "time": "@date@clock@zone",
    "date": "2031-03-04 ¦ 2032-02-29 ¦ 0001-01-01 ¦ 1999-12-31 ¦ 2031-12-31 ¦ 2031-3-04",
    "clock": "T00:00:00 ¦ T12:30:09 ¦ T23:59:59.999 ¦ T05:06:07,5 ¦ T5:06:07 ¦ T13:00:00 ¦ T24:00:00",
    "zone": "Z ¦ Z ¦ Z ¦ +00:00 ¦ -03:30 ¦ +14:00 ¦ -00:30 ¦ +24:00 ¦ +0100",
    "fields": "@field ¦ @field@field ¦ @field @fields",
    "field": """
        YYYY ¦ YY ¦ MMMM ¦ MMM ¦ MM ¦ M ¦ DD ¦ D ¦ EEEE ¦ EEE ¦ hh ¦ h ¦ HH ¦ H ¦ AA ¦ aa ¦ mm ¦ s ¦ Z ¦ ZZ ¦ ZZZ
        ZZZZ ¦ ZZZZZ ¦ 'at' ¦ '' ¦ ' ¦ - ¦ é
        """,
    "duration": "1h ¦ -90m ¦ 1.5h30s ¦ +.5s ¦ 1.s ¦ 0 ¦ -0 ¦ 8760h ¦ 1us ¦ 1 ¦ h ¦ .s ¦ 1h-1m ¦ ∅",
    "network": "@address/@bits",
    "address": """
        138.3.7.9 ¦ 192.168.0.0 ¦ 255.255.255.0 ¦ 0172.016.0.1 ¦ 10.0.0 ¦ fe80:: ¦ a001:db8::1 ¦ fd00:0:0:1:: ¦ 200.0.0.0
        0c001:db8:: ¦ ffff:ffff::
        """,
    "bits": "1 ¦ 8 ¦ 16 ¦ 24 ¦ 31 ¦ 32 ¦ 56 ¦ 64 ¦ 104 ¦ 128",
    "extension": "0 ¦ 1 ¦ 2 ¦ 4 ¦ 8 ¦ 16 ¦ 33 ¦ 64",
    "charset": """
        UTF-8 ¦ utf8 ¦ UTF-16 ¦ UTF-16LE ¦ ISO-8859-1 ¦ ISO-8859-15 ¦ latin2 ¦ windows-1252 ¦ US-ASCII ¦ ascii
        GBK ¦ Shift_JIS ¦ IBM437 ¦ EUC-KR ¦ Big5 ¦ KOI8-R ¦ IBM866 ¦ macintosh ¦ ISO-2022-JP ¦ cp1252
        """,
    "heredoc": "(<<E⏎@line@line@line@marginE⏎) ¦ (<<-E⏎@line@line@line@marginE⏎)",
    "line": "@margin@content⏎ ¦ @margin@content@margin@content⏎ ¦ @margin⏎",
    "margin": "∅ ¦ ␣␣ ¦ ␣␣ ¦ ␣␣␣␣ ¦ ␣",
    "content": r"""
        a ¦ b\n ¦ $${x} ¦ %%{ ¦ $ ¦ "q" ¦ ${@small} ¦ ${~ "s" } ¦ ${ " t" ~} ¦ %{ if @bool }@line%{ endif }
        %{ for v in [1, 2] ~}@line@margin%{ endfor ~} ¦ %{~ if true }@line@margin%{~ else }n%{ endif }
        """,
    "piece": "/ ¦ a ¦ .. ¦ . ¦ // ¦ b.c ¦ /d/",
    "textual": r"""
        format("@verb", @number) ¦ format("@verb", @number) ¦ format("@verb", @string)
        regexall("@pattern", "@haystack") ¦ replace("@haystack", "/@pattern/", "@substitute")
        regex("@pattern", "@haystack") ¦ yamldecode("@yaml") ¦ yamldecode("@yaml") ¦ csvdecode("@csv")
        yamlencode({ "@prose" = ["@prose", { a = "@prose@prose@prose" }] }) ¦ yamlencode("@prose")
        jsondecode("@json") ¦ formatdate("@fields", "@time") ¦ timeadd("@time", "@duration")
        timecmp("@time", "@time") ¦ cidrhost("@network", @small * @bits) ¦ cidrnetmask("@network")
        cidrsubnet("@network", @extension, @bits) ¦ cidrsubnets("@network", @extension, @extension)
        cidrcontains("@network", "@address") ¦ cidrcontains("@network", "@network")
        textencodebase64(@string, "@charset") ¦ textdecodebase64(base64encode(@string), "@charset")
        base64gzip("@prose@prose@prose") ¦ base64gunzip(base64gzip("@prose")) ¦ urldecode("@text%41+")
        sha1(base64gzip(join("@prose", [for i in range(@bits * 8) : "${i * i % 97}${md5(i % @bits)}"])))
        dirname("@piece@piece@piece") ¦ basename("@piece@piece") ¦ abspath("/@piece@piece@piece")
        toset([for s in ["@prose", "@prose", "@prose"] : [s, @number]]) ¦ tostring(@number)
        @heredoc ¦ @heredoc
        """,
}

# Shows where the marks of a value are, in a form that has none.
REVEAL_MARKS = (
    "[for v in [{}] : [issensitive(v), nonsensitive(jsonencode(v)), "
    "try([for e in nonsensitive(v) : issensitive(e)], 0)]]"
)
# The peers lose the marks of some unknown values until apply. Wardian keeps them.
IGNORE_MARKS = "nonsensitive(jsonencode({}))"


def rules(text: str) -> list[str]:
    return [rule.translate(STAND_INS) for rule in re.split(r" ¦ |\n\s*", text.strip())]


@dataclass(frozen=True)
class Case:
    expr: str
    plan: bool  # whether it may refer to unknown values, and so must stop after `plan`


@dataclass
class Generator:
    chance: random.Random
    unknowns: bool
    marks: bool

    def pick(self, text: str, depth: int) -> str:
        rule = self.chance.choice(rules(text))
        names = "|".join(sorted([*TYPES, *FRAGMENTS], key=len, reverse=True))
        return re.sub(f"@({names})", lambda found: self.produce(found[1], depth), rule)

    def produce(self, name: str, depth: int) -> str:
        if name in FRAGMENTS:
            return self.pick(FRAGMENTS[name], depth)
        literals, compounds = TYPES[name]
        roll = self.chance.random()
        if roll < 0.02:
            return f"({self.produce('any', 0)})"
        if roll < 0.20 and self.unknowns:
            return self.pick(UNKNOWNS[name], 0).replace("U.", f"{UNKNOWN}.")
        if roll > 0.85 and self.marks:
            return f"sensitive({self.produce(name, depth)})"
        if roll > 0.80 and depth > 0:
            return self.pick(f"(@bool ? @{name} : @{name})", depth - 1)
        return self.pick(compounds if depth > 0 else literals, depth - 1)


def generate(chance: random.Random) -> Case:
    generator = Generator(chance, unknowns=chance.random() < 0.3, marks=chance.random() < 0.25)
    if not generator.unknowns and not generator.marks and chance.random() < 0.5:
        return Case(generator.produce("textual", chance.choice([0, 0, 1])), plan=False)
    _, compounds = TYPES[chance.choice([*TYPES, "sequence", "any"])]
    expr = generator.pick(compounds, chance.choice([0, 0, 1, 2]))
    if generator.marks:
        expr = (IGNORE_MARKS if generator.unknowns else REVEAL_MARKS).format(expr)
    return Case(expr, generator.unknowns)
