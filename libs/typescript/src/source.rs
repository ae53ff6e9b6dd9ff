//! One file's way through oxc: parsing it, and writing it as JavaScript. A mistake names its file and line.

use std::path::Path;

use anyhow::{Error, Result, anyhow};
use oxc_allocator::Allocator;
use oxc_ast::ast::{Program, Statement, StringLiteral};
use oxc_codegen::{Codegen, CodegenOptions, CodegenReturn, CommentOptions};
use oxc_diagnostics::Diagnostics;
use oxc_parser::Parser;
use oxc_semantic::{Scoping, SemanticBuilder};
use oxc_span::SourceType;
use oxc_transformer::{TransformOptions, Transformer};
use zonecast_text::Lines;

#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub path: &'a str,
    pub text: &'a str,
}

impl<'a> Source<'a> {
    pub fn error_at(self, offset: u32, message: impl std::fmt::Display) -> Error {
        anyhow!("{}:{}: {message}", self.path, Lines::of(self.text.as_bytes()).at(offset as usize))
    }

    fn check(self, diagnostics: &Diagnostics) -> Result<()> {
        let Some(error) = diagnostics.errors().next() else { return Ok(()) };
        let labels = || error.labels.iter();
        let place = labels().find(|it| it.primary()).or(labels().max_by_key(|it| it.offset()));
        let help = error.help.as_ref().map(|help| format!(". {help}")).unwrap_or_default();
        let offset = place.map_or(0, |it| it.offset());
        Err(self.error_at(offset, format!("SyntaxError: {}{help}", error.message)))
    }

    pub fn parse(self, allocator: &'a Allocator) -> Result<(Program<'a>, Scoping)> {
        let language = SourceType::mjs().with_typescript(self.path.ends_with("ts"));
        let parsed = Parser::new(allocator, self.text, language).parse();
        self.check(&parsed.diagnostics)?;
        let builder = SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(true);
        let built = builder.build(&parsed.program);
        self.check(&built.diagnostics)?;
        let scoping = built.semantic.into_scoping();
        Ok((parsed.program, scoping))
    }

    /// Its program without types, and without the imports that were only of types.
    pub fn strip(self, allocator: &'a Allocator) -> Result<Program<'a>> {
        let (mut program, scoping) = self.parse(allocator)?;
        let transformer =
            Transformer::new(allocator, Path::new(self.path), &TransformOptions::default());
        self.check(&transformer.build_with_scoping(scoping, &mut program).diagnostics)?;
        Ok(program)
    }

    /// Writes a program, with its source map.
    pub fn write(self, program: &Program<'a>) -> CodegenReturn<'a> {
        let (source_map_path, comments) = (Some(self.path.into()), CommentOptions::disabled());
        let options = CodegenOptions { source_map_path, comments, ..CodegenOptions::default() };
        Codegen::new().with_options(options).build(program)
    }
}

/// The name of the module that a statement imports from or passes on.
pub(crate) fn imported<'s, 'a>(
    statement: &'s mut Statement<'a>,
) -> Option<&'s mut StringLiteral<'a>> {
    match statement {
        Statement::ImportDeclaration(it) => Some(&mut it.source),
        Statement::ExportFromDeclaration(it) => Some(&mut it.source),
        Statement::ExportAllDeclaration(it) => Some(&mut it.source),
        _ => None,
    }
}

/// Text as a JavaScript literal.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
