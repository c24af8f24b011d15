//! The inside of an action: declarations, commands and operands.

use std::cell::OnceCell;

use super::lexer::{Kind, Token};
use super::{Parser, literal};
use crate::model::tree::{Command, Number, Operand, Pipeline, Term, Variable};
use crate::source::Span;
use crate::{Failure, Str};

impl Parser<'_> {
    /// Reads up to and including the token `end`.
    pub(super) fn pipeline(&mut self, max_targets: usize, end: Kind) -> Result<Pipeline, Failure> {
        let start = self.peek()?.span;
        let (targets, assigns) = self.targets(max_targets)?;
        let mark = self.commands.len();
        while self.peek()?.kind != end {
            let command = self.command()?;
            if self.commands.len() > mark && is_literal(&command.head) {
                return Err(self.fail(command.head.span, "only a function can follow `|`"));
            }
            self.commands.push(command);
        }
        let commands: Box<[_]> = self.commands.drain(mark..).collect();
        let end = self.next()?.span;
        let Some(last) = commands.last() else {
            return Err(self.fail(end, "a value is missing here"));
        };
        Ok(Pipeline {
            targets: targets.into(),
            assigns,
            span: start.to(last.args.last().unwrap_or(&last.head).span),
            commands,
        })
    }

    fn targets(&mut self, max: usize) -> Result<(Vec<Variable>, bool), Failure> {
        let mut targets = Vec::new();
        while self.peek()?.kind == Kind::Variable {
            let following = self.lexer.clone().token().map(|token| token.kind);
            let Ok(Kind::Declare | Kind::Assign | Kind::Comma) = following else {
                break;
            };
            let name = self.next()?.span.of(self.text);
            targets.push(self.scope.declare(name));
            let separator = self.next()?;
            if separator.kind != Kind::Comma {
                return Ok((targets, separator.kind == Kind::Assign));
            }
            if targets.len() == max || self.peek()?.kind != Kind::Variable {
                return Err(self.unexpected(separator.span));
            }
        }
        Ok((targets, false))
    }

    fn command(&mut self) -> Result<Command, Failure> {
        let head = self.operand()?;
        let mark = self.operands.len();
        loop {
            let token = self.peek()?;
            match token.kind {
                Kind::Close | Kind::CloseParen => break,
                Kind::Pipe => {
                    self.next()?;
                    break;
                }
                _ if token.follows_space => {
                    let operand = self.operand()?;
                    self.operands.push(operand);
                }
                _ => return Err(self.unexpected(token.span)),
            }
        }
        let args = self.operands.drain(mark..).collect();
        Ok(Command { head, args })
    }

    #[inline(always)]
    fn operand(&mut self) -> Result<Operand, Failure> {
        let first = self.next()?;
        let (term, mut span) = self.term(first)?;
        let mut fields = if first.kind == Kind::Field {
            span
        } else {
            Span::default()
        };
        while let Token {
            kind: Kind::Field,
            follows_space: false,
            span: field,
        } = self.peek()?
        {
            if term.is_constant() || first.kind == Kind::Dot {
                return Err(self.unexpected(field));
            }
            self.next()?;
            fields = if fields.is_empty() {
                field
            } else {
                fields.to(field)
            };
            span = span.to(field);
        }
        Ok(Operand { term, fields, span })
    }

    #[inline(always)]
    fn term(&mut self, Token { kind, span, .. }: Token) -> Result<(Term, Span), Failure> {
        let text = span.of(self.text);
        let undefined = |what| format!("{what} `{}` is not defined", self.source.quote(span));
        let term = match (kind, text) {
            (Kind::Dot | Kind::Field, _) => Term::Dot,
            (Kind::String, _) if literal::has_escape(text) => {
                Term::String(self.string(span)?.into())
            }
            (Kind::String, _) => Term::String(OnceCell::new()),
            (Kind::Number, _) => self.number(literal::number(text), span)?,
            (Kind::Character, _) => self.number(literal::character(text), span)?,
            (Kind::Word, b"nil") => Term::Nil,
            (Kind::Word, b"true" | b"false") => Term::Bool(text == b"true"),
            (Kind::Word, b"define") => {
                return Err(self.fail(span, "`define` must be at the top level of a file"));
            }
            (Kind::Word, _) => match self.functions.find(text) {
                Some(callee) => Term::Function(callee),
                None => return Err(self.fail(span, undefined("function"))),
            },
            (Kind::Variable, _) => match self.scope.find(text) {
                Some(variable) => Term::Variable(variable),
                None => return Err(self.fail(span, undefined("variable"))),
            },
            (Kind::OpenParen, _) => {
                let inner = self.nested(span, |this| this.pipeline(1, Kind::CloseParen))?;
                let span = span.to(self.lexer.last_byte());
                return Ok((Term::Pipeline(Box::new(inner)), span));
            }
            _ => return Err(self.unexpected(span)),
        };
        Ok((term, span))
    }

    pub(super) fn string(&self, span: Span) -> Result<Str, Failure> {
        literal::string(span.of(self.text))
            .ok_or_else(|| self.fail(span, "bad escape; double the `\\`, or use `back quotes`"))
    }

    fn number(&self, number: Option<Number>, span: Span) -> Result<Term, Failure> {
        let message = "bad number or character; a string takes double quotes";
        let number = number.ok_or_else(|| self.fail(span, message))?;
        Ok(Term::Number(Box::new(number)))
    }
}

fn is_literal(operand: &Operand) -> bool {
    operand.fields.is_empty() && (operand.term.is_constant() || matches!(operand.term, Term::Dot))
}
