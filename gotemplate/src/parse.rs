//! Parses a source into the syntax tree of `model::tree`.
//!
//! This file handles definitions and control structures, `pipeline` the inside of an action, and
//! `lexer` the tokens. As in Go, an unknown function or variable is an error here, even in a branch
//! that never runs.

mod lexer;
pub(crate) mod literal;
mod pipeline;
mod scope;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::mem;
use std::rc::Rc;

use crate::memory;
use crate::model::tree::{Branch, Choice, Command, Invocation, Node, Operand, Parsed, Template};
use crate::source::{Source, Span};
use crate::{Blob, Budget, Failure, Functions, Str};
use lexer::{Kind, Lexer, Piece, Token};
use scope::Scope;

/// About what a token becomes in the tree.
const BYTES_PER_TOKEN: usize = 64;
const STEPS_PER_TOKEN: usize = 4;
const TOKENS_PER_CHECK: usize = 16;

pub(crate) fn parse(
    name: Str,
    text: Blob,
    functions: &Functions,
    budget: &Budget,
) -> Result<Parsed, Failure> {
    if u32::try_from(text.len()).is_err() {
        return Err(Failure::new(format!("{name} is larger than 4 GiB")));
    }
    budget.reserve(text.len())?;
    let source = Rc::new(Source { name, text });
    let mut parser = Parser {
        source: &source,
        text: &source.text,
        lexer: Lexer::new(&source.text),
        peeked: None,
        functions,
        budget,
        scope: Scope::new(),
        defined: BTreeMap::new(),
        unbooked_bytes: source.text.len(),
        tokens: 0,
        open_blocks: 0,
        nodes: Vec::new(),
        commands: Vec::new(),
        operands: Vec::new(),
    };
    let (nodes, ending) = parser.nodes()?;
    if let Ending::End(span) | Ending::Else(span) = ending {
        return Err(parser.unexpected(span));
    }
    let body = parser.define(source.name.clone(), nodes, Span::default())?;
    let defined = parser.defined.into_values().collect();
    Ok(Parsed { body, defined })
}

struct Parser<'a> {
    source: &'a Rc<Source>,
    text: &'a [u8],
    lexer: Lexer<'a>,
    peeked: Option<Token>,
    functions: &'a Functions,
    budget: &'a Budget,
    scope: Scope<'a>,
    defined: BTreeMap<Str, Rc<Template>>,
    /// The size of the nodes that no finished template has been charged for.
    unbooked_bytes: usize,
    tokens: usize,
    open_blocks: usize,
    // The items of unfinished lists, so that each list is allocated once, at its final size.
    nodes: Vec<Node>,
    commands: Vec<Command>,
    operands: Vec<Operand>,
}

/// What stopped a list of nodes.
enum Ending {
    Source,
    End(Span),
    /// The rest of the action is still to be read.
    Else(Span),
}

impl<'a> Parser<'a> {
    fn nodes(&mut self) -> Result<(Box<[Node]>, Ending), Failure> {
        let mark = self.nodes.len();
        let ending = loop {
            let piece = self.lexer.piece();
            let open = match piece.map_err(|(message, span)| self.fail(span, message))? {
                Piece::End => break Ending::Source,
                Piece::Open(span) => span,
                Piece::Text(span) => {
                    self.pay(span)?;
                    self.nodes.push(Node::Text(span));
                    continue;
                }
            };
            let first = self.peek()?;
            match first.span.of(self.text) {
                b"end" => {
                    self.next()?;
                    break Ending::End(open.to(self.expect(Kind::Close)?));
                }
                b"else" => break Ending::Else(self.next()?.span),
                b"define" if self.open_blocks == 0 => self.definition()?,
                _ => {
                    let node = self.action(first)?;
                    self.nodes.push(node);
                }
            }
        };
        Ok((self.nodes.drain(mark..).collect(), ending))
    }

    fn action(&mut self, first: Token) -> Result<Node, Failure> {
        Ok(match first.span.of(self.text) {
            b"if" => Node::If(self.choice()?),
            b"with" => Node::With(self.choice()?),
            b"range" => self.range()?,
            b"template" | b"block" => self.invocation()?,
            b"break" => self.jump(Node::Break)?,
            b"continue" => self.jump(Node::Continue)?,
            _ => Node::Action(self.pipeline(1, Kind::Close)?),
        })
    }

    /// The nodes inside the structure that `keyword` opened.
    fn block(&mut self, keyword: Span) -> Result<(Box<[Node]>, Ending), Failure> {
        self.open_blocks += 1;
        let block = self.nested(keyword, Self::nodes)?;
        self.open_blocks -= 1;
        if matches!(block.1, Ending::Source) {
            let name = self.source.quote(keyword);
            return Err(self.fail(keyword, format!("this `{name}` has no `end`")));
        }
        Ok(block)
    }

    fn last_block(&mut self, keyword: Span) -> Result<Box<[Node]>, Failure> {
        match self.block(keyword)? {
            (_, Ending::Else(span)) => Err(self.unexpected(span)),
            (nodes, _) => Ok(nodes),
        }
    }

    fn otherwise(&mut self, keyword: Span, ending: &Ending) -> Result<Box<[Node]>, Failure> {
        if !matches!(ending, Ending::Else(_)) {
            return Ok(Box::default());
        }
        self.expect(Kind::Close)?;
        self.last_block(keyword)
    }

    fn choice(&mut self) -> Result<Choice, Failure> {
        let (keyword, mark) = (self.next()?.span, self.scope.mark());
        let mut branches = Vec::with_capacity(1);
        let otherwise = loop {
            let pipeline = self.pipeline(1, Kind::Close)?;
            let (body, ending) = self.block(keyword)?;
            branches.push(Branch { pipeline, body });
            let continues = matches!(ending, Ending::Else(_))
                && self.peek()?.span.of(self.text) == keyword.of(self.text);
            if !continues {
                break self.otherwise(keyword, &ending)?;
            }
            self.next()?;
        };
        self.scope.leave(mark);
        Ok(Choice {
            branches: branches.into(),
            otherwise,
        })
    }

    fn range(&mut self) -> Result<Node, Failure> {
        let (keyword, mark) = (self.next()?.span, self.scope.mark());
        let pipeline = self.pipeline(2, Kind::Close)?;
        self.scope.open_ranges += 1;
        let (body, ending) = self.block(keyword)?;
        self.scope.open_ranges -= 1;
        let otherwise = self.otherwise(keyword, &ending)?;
        self.scope.leave(mark);
        Ok(Node::Range(Box::new(Branch { pipeline, body }), otherwise))
    }

    fn jump(&mut self, node: Node) -> Result<Node, Failure> {
        let keyword = self.next()?.span;
        self.expect(Kind::Close)?;
        if self.scope.open_ranges == 0 {
            let name = self.source.quote(keyword);
            return Err(self.fail(keyword, format!("`{name}` outside a `range`")));
        }
        Ok(node)
    }

    /// `template`, or `block`, which also defines what it calls.
    fn invocation(&mut self) -> Result<Node, Failure> {
        let keyword = self.next()?.span;
        let is_block = keyword.of(self.text) == b"block";
        let (name, name_span) = self.template_name()?;
        let data = if !is_block && self.peek()?.kind == Kind::Close {
            self.next()?;
            None
        } else {
            Some(self.pipeline(1, Kind::Close)?)
        };
        let span = keyword.to(name_span);
        if is_block {
            self.template_body(name.clone(), span)?;
        }
        Ok(Node::Template(Box::new(Invocation { name, data, span })))
    }

    fn definition(&mut self) -> Result<(), Failure> {
        let keyword = self.next()?.span;
        let (name, name_span) = self.template_name()?;
        self.expect(Kind::Close)?;
        self.template_body(name, keyword.to(name_span))
    }

    fn template_name(&mut self) -> Result<(Str, Span), Failure> {
        let span = self.expect(Kind::String)?;
        Ok((self.string(span)?, span))
    }

    fn template_body(&mut self, name: Str, heading: Span) -> Result<(), Failure> {
        let outer = mem::replace(&mut self.scope, Scope::new());
        let nodes = self.last_block(heading)?;
        self.scope = outer;
        self.define(name, nodes, heading).map(drop)
    }

    /// Returns the template that has this name now.
    fn define(&mut self, name: Str, nodes: Box<[Node]>, at: Span) -> Result<Rc<Template>, Failure> {
        memory::allocated(self.unbooked_bytes);
        let template = Rc::new(Template {
            name: name.clone(),
            source: self.source.clone(),
            nodes,
            size: mem::take(&mut self.unbooked_bytes),
        });
        match self.defined.get(&name).filter(|old| !old.is_blank()) {
            Some(old) if template.is_blank() => Ok(old.clone()),
            Some(_) => Err(self.fail(at, format!("template {name:?} is defined twice"))),
            None => {
                self.defined.insert(name, template.clone());
                Ok(template)
            }
        }
    }

    fn nested<T>(
        &mut self,
        at: Span,
        level: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let budget = self.budget;
        let entered = budget.descend(|| Ok(level(self)));
        entered.map_err(|failure: Failure| failure.at(self.source, at))?
    }

    #[inline(always)]
    fn peek(&mut self) -> Result<Token, Failure> {
        match self.peeked {
            Some(token) => Ok(token),
            None => self.read_token(),
        }
    }

    #[inline(never)]
    fn read_token(&mut self) -> Result<Token, Failure> {
        let token = self.lexer.token();
        let token = token.map_err(|(message, span)| self.fail(span, message))?;
        self.pay(token.span)?;
        self.peeked = Some(token);
        Ok(token)
    }

    #[inline]
    fn next(&mut self) -> Result<Token, Failure> {
        let token = self.peek();
        self.peeked = None;
        token
    }

    fn expect(&mut self, kind: Kind) -> Result<Span, Failure> {
        let token = self.next()?;
        if token.kind != kind {
            return Err(self.unexpected(token.span));
        }
        Ok(token.span)
    }

    #[inline]
    fn pay(&mut self, span: Span) -> Result<(), Failure> {
        self.unbooked_bytes += BYTES_PER_TOKEN;
        self.tokens += 1;
        if !self.tokens.is_multiple_of(TOKENS_PER_CHECK) {
            return Ok(());
        }
        let paid = self.budget.step(STEPS_PER_TOKEN * TOKENS_PER_CHECK);
        paid.and_then(|()| self.budget.fits(self.unbooked_bytes))
            .map_err(|failure| failure.at(self.source, span))
    }

    fn unexpected(&self, span: Span) -> Failure {
        self.fail(span, format!("unexpected `{}`", self.source.quote(span)))
    }

    #[cold]
    fn fail(&self, span: Span, message: impl Display) -> Failure {
        Failure::new(message).at(self.source, span)
    }
}
