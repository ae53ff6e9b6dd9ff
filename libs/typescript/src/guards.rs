//! Adds to a file what `libs/scripting/src/quickjs/freeze.js` needs to freeze all that it makes as it loads.
//!
//! A function that is made then may have captured variables, which no property leads to. So each scope that has such
//! variables hands over a reader for each, if it is entered while loading, and remembers that it was. A write to one
//! from an inner function then throws. Scopes that are entered in a handler are left alone. Private fields and a
//! captured `this` are dealt with alike. No line is added, so errors keep their line numbers.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{
    ArrowFunctionBody, AssignmentOperator, BinaryOperator, ClassElement, FormalParameters,
    Function, IdentifierReference, PropertyKey, SimpleAssignmentTarget, Statement, ThisExpression,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::{ScopeFlags, ScopeId, Scoping, SymbolId};
use oxc_span::{GetSpan, Span};

use crate::source::Source;

pub(crate) fn add_guards(source: Source) -> Result<String> {
    let allocator = Allocator::default();
    let (program, scoping) = source.parse(&allocator)?;
    let mut scopes = Scopes { scoping: &scoping, classes: BTreeSet::new() };
    scopes.visit_program(&program);
    let mut kept = BTreeMap::<_, Vec<_>>::new();
    for symbol in scoping.symbol_ids().filter(|&it| scopes.is_captured(it)) {
        kept.entry(scoping.symbol_scope_id(symbol)).or_default().push(scoping.symbol_name(symbol));
    }
    let (edits, endings) = Default::default();
    let mut guards = Guards {
        text: source.text,
        scopes: &scopes,
        kept,
        edits,
        endings,
        statement: 0,
        first_async: None,
        scope: None,
        in_parameters: Vec::new(),
        first_unguarded: None,
    };
    guards.visit_program(&program);
    if let Some(offset) = guards.first_async.filter(|_| !source.path.contains("node_modules/")) {
        let advice = "rules cannot be async: to wait for something, use a timer, mail or a service";
        return Err(source.error_at(offset, advice));
    }
    if let Some(offset) = guards.first_unguarded {
        return Err(source.error_at(
            offset,
            "a function in a parameter's default value cannot assign to another parameter",
        ));
    }
    guards.edits.sort_by_key(|(span, _)| span.start);
    let (mut guarded, mut copied) = (String::new(), 0);
    for (span, text) in guards.edits {
        guarded.extend([&source.text[copied..span.start as usize], &text]);
        copied = span.end as usize;
    }
    Ok(guarded + &source.text[copied..])
}

struct Scopes<'s> {
    scoping: &'s Scoping,
    /// The initializers of their fields run later, as functions do.
    classes: BTreeSet<ScopeId>,
}

impl<'a> Visit<'a> for Scopes<'_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.classes.extend(node.as_class().map(|class| class.scope_id()));
    }
}

impl Scopes<'_> {
    /// The function or class that a scope is in. `None` is the module.
    fn owner(&self, scope: ScopeId) -> Option<ScopeId> {
        let is_owner =
            |it: &ScopeId| self.scoping.scope_flags(*it).is_function() || self.classes.contains(it);
        self.scoping.scope_ancestors(scope).find(is_owner)
    }

    fn is_captured(&self, symbol: SymbolId) -> bool {
        let owner = self.owner(self.scoping.symbol_scope_id(symbol));
        let mut uses = self.scoping.get_resolved_references(symbol).filter(|it| it.is_value());
        !self.scoping.symbol_flags(symbol).is_import()
            && uses.any(|it| self.owner(it.scope_id()) != owner)
    }
}

struct Guards<'s> {
    text: &'s str,
    scopes: &'s Scopes<'s>,
    /// The names of each scope's captured variables.
    kept: BTreeMap<ScopeId, Vec<&'s str>>,
    /// What to put in place of each span. Those at one place go in this order.
    edits: Vec<(Span, String)>,
    /// For each node that has been entered, the edits to make on leaving it.
    endings: Vec<Vec<(Span, String)>>,
    /// Where the last statement that is an expression starts.
    statement: u32,
    first_async: Option<u32>,
    /// The one that was last entered.
    scope: Option<ScopeId>,
    /// The functions among whose parameters this is. A guard there cannot see what the function's body has declared for it.
    in_parameters: Vec<ScopeId>,
    first_unguarded: Option<u32>,
}

impl Guards<'_> {
    fn insert(&mut self, offset: u32, text: String) {
        self.edits.push((Span::empty(offset), text));
    }

    fn wrap(&mut self, span: Span, before: String, after: &str) {
        // A line that starts with a bracket would continue one that has no semicolon.
        let is_first = before.starts_with('(') && span.start == self.statement;
        self.insert(span.start, if is_first { format!("0,{before}") } else { before });
        self.endings
            .last_mut()
            .expect("it is in a node")
            .push((Span::empty(span.end), after.into()));
    }

    /// The statement with which a scope starts.
    fn opening(&self, scope: ScopeId) -> Option<String> {
        let readers =
            Vec::from_iter(self.kept.get(&scope)?.iter().map(|name| format!("()=>{name}")));
        Some(format!("var $kept{}=$loading&&$keep({});", scope.index(), readers.join(",")))
    }

    fn open_block(&mut self, scope: ScopeId, statements: &[Statement<'_>]) {
        if let Some((first, opening)) = statements.first().zip(self.opening(scope)) {
            self.insert(first.span().start, opening);
        }
    }

    fn open_loop(&mut self, scope: ScopeId, body: &Statement<'_>) {
        if let Some(opening) = self.opening(scope) {
            self.wrap(body.span(), format!("{{{opening}"), "}");
        }
    }

    /// Guards the expression at `span`, if what `visit` goes through writes to a captured variable.
    fn guard_writes(&mut self, span: Span, visit: impl FnOnce(&mut Writes)) {
        let mut writes = Writes {
            scopes: self.scopes,
            guards: String::new(),
            owners: Vec::new(),
            functions: Vec::new(),
        };
        visit(&mut writes);
        if writes.functions.iter().any(|it| self.in_parameters.contains(it)) {
            self.first_unguarded.get_or_insert(span.start);
        }
        if !writes.guards.is_empty() {
            self.wrap(span, format!("({}", writes.guards), ")");
        }
        writes.owners.into_iter().for_each(|owner| self.wrap(owner, "$change(".into(), ")"));
    }

    /// The span of an operator, which is between two others.
    fn operator(&self, left: Span, right: Span, operator: &str) -> Span {
        let between = Span::new(left.end, right.start).source_text(self.text);
        let offset = between.find(&format!("{operator} ")).or(between.find(operator)).unwrap_or(0);
        Span::sized(left.end + offset as u32, operator.len() as u32)
    }

    fn keep_private_fields(&mut self, body: Span, elements: &[ClassElement<'_>]) {
        let reader = |element: &ClassElement| match element.property_key()? {
            PropertyKey::PrivateIdentifier(it) if element.is_property() => {
                Some(format!("it=>#{0} in it&&it.#{0}", it.name))
            }
            _ => None,
        };
        let readers = Vec::from_iter(elements.iter().filter_map(reader)).join(",");
        if !readers.is_empty() {
            self.insert(body.start + 1, format!("static{{$loading&&$keepPrivate({readers})}}"));
        }
    }
}

impl<'a> Visit<'a> for Guards<'_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.endings.push(Vec::new());
        match node {
            AstKind::Program(it) => self.open_block(it.scope_id(), &it.body),
            AstKind::BlockStatement(it) => self.open_block(it.scope_id(), &it.body),
            AstKind::StaticBlock(it) => self.open_block(it.scope_id(), &it.body),
            AstKind::CatchClause(it) => self.open_block(it.scope_id(), &it.body.body),
            AstKind::SwitchStatement(it) => {
                it.cases.iter().for_each(|case| self.open_block(it.scope_id(), &case.consequent))
            }
            AstKind::TSNamespaceDeclaration(it) => {
                if let oxc_ast::ast::TSNamespaceDeclarationBody::TSModuleBlock(block) = &it.body
                    && !it.declare
                {
                    self.open_block(it.scope_id(), &block.body);
                }
            }
            AstKind::ForStatement(it) => self.open_loop(it.scope_id(), &it.body),
            AstKind::ForInStatement(it) => {
                self.guard_writes(it.right.span(), |writes| {
                    writes.visit_for_statement_left(&it.left)
                });
                self.open_loop(it.scope_id(), &it.body);
            }
            AstKind::ForOfStatement(it) => {
                self.guard_writes(it.right.span(), |writes| {
                    writes.visit_for_statement_left(&it.left)
                });
                self.open_loop(it.scope_id(), &it.body);
            }
            AstKind::Function(it) => {
                self.first_async = self.first_async.or(it.r#async.then_some(it.span.start));
                it.body.iter().for_each(|body| self.open_block(it.scope_id(), &body.statements));
            }
            AstKind::ArrowFunctionExpression(it) => {
                self.first_async = self.first_async.or(it.r#async.then_some(it.span.start));
                let mut uses_this = UsesThis(false);
                uses_this.visit_arrow_function_body(&it.body);
                if uses_this.0 {
                    self.wrap(it.span, "($loading&&$keep(()=>this),".into(), ")");
                }
                match (&it.body, self.opening(it.scope_id())) {
                    (ArrowFunctionBody::FunctionBody(body), _) => {
                        self.open_block(it.scope_id(), &body.statements)
                    }
                    (body, Some(opening)) => {
                        self.wrap(body.span(), format!("{{{opening}return "), "}")
                    }
                    _ => {}
                }
            }
            AstKind::ClassBody(it) => self.keep_private_fields(it.span, &it.body),
            AstKind::ExpressionStatement(it) => self.statement = it.span.start,
            AstKind::UpdateExpression(it) => self.guard_writes(it.span, |writes| {
                writes.visit_simple_assignment_target(&it.argument)
            }),
            AstKind::AssignmentExpression(it) => {
                self.guard_writes(it.span, |writes| writes.visit_assignment_target(&it.left));
                if it.operator == AssignmentOperator::Exponential {
                    let (left, right) = (it.left.span(), it.right.span());
                    self.edits.push((self.operator(left, right, "**="), "=".into()));
                    self.wrap(
                        right,
                        format!("$pow({},", left.source_text(self.text).replace('\n', " ")),
                        ")",
                    );
                }
            }
            AstKind::BinaryExpression(it) if it.operator == BinaryOperator::Exponential => {
                self.wrap(it.span, "$pow(".into(), ")");
                let operator = (self.operator(it.left.span(), it.right.span(), "**"), ",".into());
                self.endings.last_mut().expect("it is in a node").push(operator);
            }
            _ => {}
        }
    }

    fn enter_scope(&mut self, _: ScopeFlags, scope: &Cell<Option<ScopeId>>) {
        self.scope = scope.get();
    }

    fn visit_formal_parameters(&mut self, it: &FormalParameters<'a>) {
        let count = self.in_parameters.len();
        self.in_parameters.extend(self.scope);
        walk::walk_formal_parameters(self, it);
        self.in_parameters.truncate(count);
    }

    fn leave_node(&mut self, _: AstKind<'a>) {
        self.edits.extend(self.endings.pop().into_iter().flatten().rev());
    }
}

/// Goes through what an expression assigns to.
struct Writes<'s> {
    scopes: &'s Scopes<'s>,
    /// A check for each captured variable, with a comma after it.
    guards: String,
    /// The objects whose private fields are written.
    owners: Vec<Span>,
    /// The functions whose captured variables are written.
    functions: Vec<ScopeId>,
}

impl<'a> Visit<'a> for Writes<'_> {
    fn visit_identifier_reference(&mut self, it: &IdentifierReference<'a>) {
        let reference = self.scopes.scoping.get_reference(it.reference_id());
        let Some(symbol) = reference.symbol_id().filter(|_| reference.is_write()) else { return };
        let (scope, name) = (self.scopes.scoping.symbol_scope_id(symbol), it.name);
        let owner = self.scopes.owner(scope);
        if owner == self.scopes.owner(reference.scope_id()) {
            return;
        }
        self.functions.extend(owner);
        if owner.is_none() {
            self.guards += &format!("$write(\"{name}\"),");
        } else {
            self.guards +=
                &format!("typeof $kept{}==\"number\"&&$write(\"{name}\"),", scope.index());
        }
    }

    fn visit_simple_assignment_target(&mut self, target: &SimpleAssignmentTarget<'a>) {
        match target {
            SimpleAssignmentTarget::PrivateFieldExpression(it) => {
                self.owners.push(it.object.span())
            }
            _ if target.is_member_expression() => {}
            _ => walk::walk_simple_assignment_target(self, target),
        }
    }
}

struct UsesThis(bool);

impl<'a> Visit<'a> for UsesThis {
    fn visit_this_expression(&mut self, _: &ThisExpression) {
        self.0 = true;
    }

    fn visit_function(&mut self, _: &Function<'a>, _: ScopeFlags) {}
}
