//! Expressions, from the loosest construct to the tightest.

use wardian_value::{Number, Str, Type, Value};

use super::{Parsed, Parser, fail, normalized};
use crate::lexer::{Kind, Token};
use crate::{
    Access, BinaryOp, Branch, Call, Diagnostic, Expr, ExprKind, For, Loop, Postfix, PostfixKind,
    Span, Traversal, TraversalStep, UnaryOp,
};

const BAD_FOR: &str = "Invalid 'for' expression";

/// An operator and how tightly it binds.
fn binary_operator(kind: Kind) -> Option<(BinaryOp, u8)> {
    Some(match kind {
        Kind::Or => (BinaryOp::Or, 1),
        Kind::And => (BinaryOp::And, 2),
        Kind::Equal => (BinaryOp::Equal, 3),
        Kind::NotEqual => (BinaryOp::NotEqual, 3),
        Kind::Less => (BinaryOp::Less, 4),
        Kind::LessOrEqual => (BinaryOp::LessOrEqual, 4),
        Kind::Greater => (BinaryOp::Greater, 4),
        Kind::GreaterOrEqual => (BinaryOp::GreaterOrEqual, 4),
        Kind::Plus => (BinaryOp::Add, 5),
        Kind::Minus => (BinaryOp::Subtract, 5),
        Kind::Star => (BinaryOp::Multiply, 6),
        Kind::Slash => (BinaryOp::Divide, 6),
        Kind::Percent => (BinaryOp::Remainder, 6),
        _ => return None,
    })
}

pub(crate) fn number(text: &str, span: Span) -> Parsed<Expr> {
    match text.parse::<Number>() {
        Ok(number) => Ok(Expr::new(ExprKind::Literal(Value::number(number)), span)),
        Err(_) => fail(
            "Invalid number literal",
            "This number is malformed or out of range. If it is text, quote it.",
            span,
        ),
    }
}

pub(crate) fn keyword_value(name: &str) -> Option<Value> {
    match name {
        "true" => Some(Value::bool(true)),
        "false" => Some(Value::bool(false)),
        "null" => Some(Value::null(Type::Dynamic)),
        _ => None,
    }
}

impl Parser<'_> {
    pub fn whole_expression(mut self) -> Result<Expr, Diagnostic> {
        self.skips_newlines = true;
        let expr = self.expression().map_err(|error| *error)?;
        let end = self.expect(
            Kind::End,
            "Extra characters after expression",
            "Only one expression may be given.",
        );
        end.map(|_| expr).map_err(|error| *error)
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        let first = self.operation(0)?;
        if self.peek() == Kind::Question { self.conditional(first) } else { Ok(first) }
    }

    fn conditional(&mut self, mut last: Expr) -> Parsed<Expr> {
        let first = last.span();
        let mut branches = Vec::new();
        while self.eat(Kind::Question).is_some() {
            let result = self.nested(Self::expression)?;
            self.expect(
                Kind::Colon,
                "Missing false expression in conditional",
                "Write a conditional as condition ? result : other_result, in parentheses if it spans lines.",
            )?;
            branches.push(Branch { condition: last, result });
            last = self.operation(0)?;
        }
        let span = first.to(last.span());
        Ok(Expr::new(ExprKind::Conditional(branches.into(), last), span))
    }

    /// A run of the operators that bind tighter than `floor`.
    fn operation(&mut self, floor: u8) -> Parsed<Expr> {
        self.nested(|parser| {
            let start = parser.next_start();
            let first = parser.operand()?;
            let mut rest = Vec::new();
            while let Some((operator, level)) =
                binary_operator(parser.peek()).filter(|(_, level)| *level > floor)
            {
                parser.bump();
                rest.push((operator, parser.operation(level)?));
            }
            Ok(if rest.is_empty() {
                first
            } else {
                parser.finish(ExprKind::Binary(first, rest.into()), start)
            })
        })
    }

    pub(super) fn finish(&self, kind: ExprKind, start: u32) -> Expr {
        Expr::new(kind, self.span_from(start))
    }

    fn operand(&mut self) -> Parsed<Expr> {
        let start = self.next_start();
        let term = match self.next.kind {
            Kind::Ident => return self.named(),
            Kind::Minus => return self.unary(UnaryOp::Negate),
            Kind::Bang => return self.unary(UnaryOp::Not),
            Kind::Number => self.number(),
            Kind::OpenQuote | Kind::OpenHeredoc => self.string(),
            Kind::OpenParen => self.bracketed(Self::group),
            Kind::OpenBracket => self.bracketed(Self::tuple),
            Kind::OpenBrace => self.bracketed(Self::object),
            Kind::Newline => self.unexpected(
                "Invalid expression",
                "The line ends where a value should be. To continue on the next line, use parentheses.",
            ),
            _ => self.unexpected("Invalid expression", "Expected a value, a reference or a function call here."),
        }?;
        self.accessed(term, Vec::new(), start)
    }

    fn unary(&mut self, operator: UnaryOp) -> Parsed<Expr> {
        let start = self.bump().start;
        let operand = self.nested(Self::operand)?;
        Ok(self.finish(ExprKind::Unary(operator, operand), start))
    }

    fn number(&mut self) -> Parsed<Expr> {
        let token = self.bump();
        number(token.text(self.text), self.span_of(token))
    }

    fn bracketed(&mut self, contents: fn(&mut Self) -> Parsed<ExprKind>) -> Parsed<Expr> {
        let open = self.bump();
        self.enclosed(open, contents).map(|kind| self.finish(kind, open.start))
    }

    fn group(&mut self) -> Parsed<ExprKind> {
        let inner = self.expression()?;
        self.expect(
            Kind::CloseParen,
            "Unbalanced parentheses",
            "Expected \")\" to end the expression.",
        )?;
        Ok(ExprKind::Group(inner))
    }

    /// A keyword, a function call or a traversal.
    fn named(&mut self) -> Parsed<Expr> {
        let name = self.bump();
        let term = if matches!(self.peek(), Kind::OpenParen | Kind::DoubleColon) {
            self.call(name)?
        } else if let Some(value) = keyword_value(name.text(self.text)) {
            self.finish(ExprKind::Literal(value), name.start)
        } else {
            return self.traversal(name);
        };
        self.accessed(term, Vec::new(), name.start)
    }

    fn traversal(&mut self, root: Token) -> Parsed<Expr> {
        let mut traversal = Traversal {
            root: normalized(root.text(self.text)),
            steps: Vec::new(),
            span: self.span_of(root),
        };
        let mut computed = Vec::new();
        while let Some(postfix) = self.postfix()? {
            let Some(access) = written_out(&postfix.kind) else {
                computed.push(postfix);
                break;
            };
            traversal.span = traversal.span.to(postfix.span);
            traversal.steps.push(TraversalStep { access, span: postfix.span });
        }
        traversal.steps.shrink_to_fit();
        let span = traversal.span;
        self.accessed(Expr::new(ExprKind::Traversal(traversal), span), computed, root.start)
    }

    /// Applies `steps`, and the accesses that follow them, to `source`.
    fn accessed(&mut self, mut source: Expr, mut steps: Vec<Postfix>, start: u32) -> Parsed<Expr> {
        // The `a.*.b` of `a.*.b[i]` gets a node of its own, so that its value can be reused for each `i`.
        if let [Postfix { kind: PostfixKind::Splat(_), .. }] = steps[..] {
            source =
                self.finish(ExprKind::Postfix(source, std::mem::take(&mut steps).into()), start);
        }
        self.postfixes(&mut steps)?;
        Ok(if steps.is_empty() {
            source
        } else {
            self.finish(ExprKind::Postfix(source, steps.into()), start)
        })
    }

    fn postfixes(&mut self, steps: &mut Vec<Postfix>) -> Parsed<()> {
        while let Some(postfix) = self.postfix()? {
            steps.push(postfix);
        }
        Ok(())
    }

    fn postfix(&mut self) -> Parsed<Option<Postfix>> {
        let start = self.next_start();
        let kind = match self.next.kind {
            Kind::Dot => self.dotted(),
            Kind::OpenBracket => self.indexed(),
            _ => return Ok(None),
        }?;
        Ok(Some(Postfix { kind, span: self.span_from(start) }))
    }

    fn dotted(&mut self) -> Parsed<PostfixKind> {
        self.bump();
        if self.eat(Kind::Star).is_none() {
            return self.member();
        }
        let mut each = Vec::new();
        while let Some(dot) = self.eat(Kind::Dot) {
            if self.peek() == Kind::Star {
                return self.unexpected(
                    "Nested splat expression not allowed",
                    "One .* cannot hold another. Use [*].",
                );
            }
            each.push(Postfix { kind: self.member()?, span: self.span_from(dot.start) });
        }
        Ok(PostfixKind::Splat(each.into()))
    }

    /// What follows a dot: an attribute name, or an index in the old style.
    fn member(&mut self) -> Parsed<PostfixKind> {
        if self.peek() != Kind::Number {
            return self
                .name("Invalid attribute name", "An attribute name must follow the dot.")
                .map(PostfixKind::Attr);
        }
        if self.next.text(self.text).contains('.') {
            return self.unexpected(
                "Invalid legacy index syntax",
                "Write one index after another as [0][1].",
            );
        }
        self.number().map(PostfixKind::Index)
    }

    fn indexed(&mut self) -> Parsed<PostfixKind> {
        let open = self.bump();
        let key = self.enclosed(open, |parser| {
            let key =
                if parser.eat(Kind::Star).is_some() { None } else { Some(parser.expression()?) };
            parser.expect(
                Kind::CloseBracket,
                "Missing close bracket on index",
                "Expected \"]\" to end the index.",
            )?;
            Ok(key)
        })?;
        if let Some(key) = key {
            return Ok(PostfixKind::Index(key));
        }
        let mut each = Vec::new();
        self.nested(|parser| parser.postfixes(&mut each))?;
        Ok(PostfixKind::Splat(each.into()))
    }

    fn call(&mut self, first: Token) -> Parsed<Expr> {
        let name = self.function_name(first)?;
        let name_span = self.span_from(first.start);
        let open = self.expect(
            Kind::OpenParen,
            "Missing open parenthesis",
            "\"(\" must follow a function's name.",
        )?;
        let (arguments, expands) = self.enclosed(open, Self::arguments)?;
        Ok(self.finish(ExprKind::Call(Call { name, name_span, arguments, expands }), first.start))
    }

    fn function_name(&mut self, first: Token) -> Parsed<Str> {
        let mut name = first.text(self.text).to_owned();
        while self.eat(Kind::DoubleColon).is_some() {
            name += "::";
            name += &self.name("Missing function name", "A name must follow \"::\".")?;
        }
        Ok(normalized(&name))
    }

    fn arguments(&mut self) -> Parsed<(Box<[Expr]>, bool)> {
        let arguments = self.comma_separated(Kind::CloseParen)?;
        let expands = self.eat(Kind::Ellipsis).is_some();
        let detail = if expands {
            "Only the last argument can be expanded with \"...\", so \")\" must follow."
        } else {
            "Expected a comma before the next argument, or \")\" to end the call."
        };
        self.expect(Kind::CloseParen, "Missing argument separator", detail)?;
        Ok((arguments, expands))
    }

    fn comma_separated(&mut self, closer: Kind) -> Parsed<Box<[Expr]>> {
        let mut items = Vec::new();
        while self.peek() != closer {
            items.push(self.expression()?);
            if self.eat(Kind::Comma).is_none() {
                break;
            }
        }
        Ok(items.into())
    }

    fn tuple(&mut self) -> Parsed<ExprKind> {
        if self.eat_keyword("for") {
            return self.comprehension(Kind::CloseBracket);
        }
        let elements = self.comma_separated(Kind::CloseBracket)?;
        let detail = "Expected a comma before the next item, or \"]\" to end the list.";
        self.expect(Kind::CloseBracket, "Missing item separator", detail)?;
        Ok(ExprKind::Tuple(elements))
    }

    fn object(&mut self) -> Parsed<ExprKind> {
        if self.eat_keyword("for") {
            return self.comprehension(Kind::CloseBrace);
        }
        self.skips_newlines = false;
        let mut items = Vec::new();
        loop {
            while self.eat(Kind::Newline).is_some() {}
            if self.eat(Kind::CloseBrace).is_some() {
                return Ok(ExprKind::Object(items.into()));
            }
            items.push((self.key()?, self.expression()?));
            if self.eat(Kind::Comma).is_none()
                && !matches!(self.peek(), Kind::Newline | Kind::CloseBrace)
            {
                let detail = "Expected a line break or a comma before the next attribute, or \"}\" to end the object.";
                return self.unexpected("Missing attribute separator", detail);
            }
        }
    }

    /// The key of an object's item, and the separator after it.
    fn key(&mut self) -> Parsed<Expr> {
        let key = self.expression()?;
        if self.eat(Kind::Assign).or_else(|| self.eat(Kind::Colon)).is_none() {
            let detail = "Expected \"=\" and a value after this key. Quote a key that holds spaces or punctuation.";
            return self.unexpected("Missing key/value separator", detail);
        }
        Ok(key.as_keyword().map(|name| Expr::new(ExprKind::Name(name), key.span())).unwrap_or(key))
    }

    /// What follows the keyword `for`, up to the end of the collection.
    pub(super) fn loop_head(&mut self) -> Parsed<Loop> {
        const DETAIL: &str =
            "Write \"for value in collection\" or \"for key, value in collection\".";
        let mut key = None;
        let mut value = self.name(BAD_FOR, DETAIL)?;
        if self.eat(Kind::Comma).is_some() {
            key = Some(std::mem::replace(&mut value, self.name(BAD_FOR, DETAIL)?));
        }
        if !self.eat_keyword("in") {
            return self.unexpected(BAD_FOR, DETAIL);
        }
        Ok(Loop { key, value, collection: self.expression()? })
    }

    fn comprehension(&mut self, closer: Kind) -> Parsed<ExprKind> {
        let head = self.loop_head()?;
        self.expect(Kind::Colon, BAD_FOR, "A colon must follow the collection.")?;
        let mut result = Box::new(For {
            head,
            key: None,
            value: self.expression()?,
            groups: false,
            filter: None,
        });
        if closer == Kind::CloseBrace {
            self.expect(
                Kind::Arrow,
                BAD_FOR,
                "In braces, each result is written as key => value.",
            )?;
            result.key = Some(std::mem::replace(&mut result.value, self.expression()?));
            result.groups = self.eat(Kind::Ellipsis).is_some();
        } else if matches!(self.peek(), Kind::Arrow | Kind::Ellipsis) {
            return self.unexpected(
                BAD_FOR,
                "Keys and grouping build an object, so use braces instead of brackets.",
            );
        }
        if self.eat_keyword("if") {
            result.filter = Some(self.expression()?);
        }
        self.expect(closer, BAD_FOR, "Expected the closing bracket, or \"if\" and a condition.")?;
        Ok(ExprKind::For(result))
    }
}

fn written_out(postfix: &PostfixKind) -> Option<Access> {
    match postfix {
        PostfixKind::Attr(name) => Some(Access::Attr(name.clone())),
        PostfixKind::Index(key) => match key.kind() {
            ExprKind::Literal(key) => Some(Access::Index(key.clone())),
            _ => None,
        },
        PostfixKind::Splat(_) => None,
    }
}
