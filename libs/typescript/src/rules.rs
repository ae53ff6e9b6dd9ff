//! Follows the imports of a game's rules, and compiles each file to a module of a [`Bundle`].

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use oxc_allocator::Allocator;
use oxc_ast::ast::{Argument, CallExpression, ImportDeclarationSpecifier, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::Parser;
use oxc_span::SourceType;
use zonecast_scripting::{Bundle, Module, Position};

use crate::guards::add_guards;
use crate::resolve::{File, Files, resolve};
use crate::source::{Source, imported, quoted};

/// Compiles `entry` and all that it imports.
pub fn compile_rules(files: Files, entry: File) -> Result<Bundle> {
    let mut bundler = Bundler {
        files,
        modules: BTreeMap::new(),
        waiting: Vec::new(),
        common: BTreeMap::new(),
        wanted: Vec::new(),
    };
    let path = entry.path.clone();
    bundler.waiting.push(entry);
    while let Some(file) = bundler.waiting.pop() {
        if !bundler.modules.contains_key(&file.path) {
            let module = bundler.compile(&file)?;
            bundler.modules.insert(file.path, module);
        }
    }
    bundler.export_wanted_names();
    Ok(Bundle { engine: env!("CARGO_PKG_VERSION").into(), entry: path, modules: bundler.modules })
}

struct Bundler<'a> {
    files: Files<'a>,
    modules: BTreeMap<String, Module>,
    waiting: Vec<File>,
    /// The CommonJS modules, each with the names that are imported from it.
    common: BTreeMap<String, BTreeSet<String>>,
    /// Each a module's path, and a name that another imports from it.
    wanted: Vec<(String, String)>,
}

impl Bundler<'_> {
    fn compile(&mut self, File { path, bytes }: &File) -> Result<Module> {
        let text = zonecast_text::decode(path, bytes)?;
        let text = if path.ends_with(".json") {
            let mistake = |it: serde_json::Error| anyhow!("{path}:{}: {it}", it.line());
            serde_json::from_str::<serde_json::Value>(text).map_err(mistake)?;
            format!("export default JSON.parse({});", quoted(text))
        } else {
            self.wrap_if_common(Source { path, text })
        };
        let guarded = add_guards(Source { path, text: &text })?;
        let (source, allocator) = (Source { path, text: &guarded }, Allocator::default());
        let (mut program, mut module) = (source.strip(&allocator)?, Module::default());
        for statement in &mut program.body {
            let names = imported_names(statement);
            let Some(name) = imported(statement) else { continue };
            let file = resolve(self.files, path, &name.value);
            let file =
                file.map_err(|error| source.error_at(name.span.start, format!("{error:#}")))?;
            module.imports.insert(name.value.to_string(), file.path.clone());
            self.wanted.extend(names.into_iter().map(|name| (file.path.clone(), name)));
            self.waiting.push(file);
        }
        let written = source.write(&program);
        let tokens = written.map.iter().flat_map(|map| map.get_tokens());
        module.positions.extend(tokens.map(|it| {
            Position(it.get_dst_line() + 1, it.get_dst_col() + 1, it.get_src_line() + 1)
        }));
        module.positions.dedup_by_key(|it| it.2);
        Ok(Module { code: written.code, ..module })
    }

    /// Turns a CommonJS module into one that imports what it requires, and whose default export is its `exports`.
    fn wrap_if_common(&mut self, Source { path, text }: Source) -> String {
        let allocator = Allocator::default();
        let is_script =
            path.ends_with(".cjs") || path.ends_with(".js") && path.contains("node_modules/");
        let parsed =
            is_script.then(|| Parser::new(&allocator, text, SourceType::unambiguous()).parse());
        let Some(parsed) = parsed.filter(|it| !it.module_record.has_module_syntax) else {
            return text.into();
        };
        let mut required = Required::default();
        required.visit_program(&parsed.program);
        // A package often tries Node's own modules, and does without them.
        required.0.retain(|name| resolve(self.files, path, name).is_ok());
        let (mut imports, mut cases) = (String::new(), String::new());
        for (index, name) in required.0.iter().map(|it| quoted(it)).enumerate() {
            imports += &format!("import * as $required{index} from {name};");
            cases += &format!("case {name}: return $exportsOf($required{index});");
        }
        self.common.insert(path.into(), BTreeSet::new());
        // It adds no line before the file's own. `$load` is there even while modules that require each other load.
        format!(
            "{imports} var $module; export function $load() {{ if (!$module) {{ $module = {{ exports: {{}} }}; \
             (function (module, exports, require, global, process) {{ {text}\n\
             }}).call($module.exports, $module, $module.exports, $require, globalThis, {{ env: {{}} }}); }} \
             return $module.exports; }}\n\
             function $exportsOf(it) {{ return it.$load ? it.$load() : it.default ?? it; }}\n\
             function $require(name) {{ switch (name) {{ {cases} }} throw new Error(`rules cannot require ${{name}}`); }}"
        )
    }

    /// CommonJS does not say what it exports, so it is taken to have whatever is asked of it.
    fn export_wanted_names(&mut self) {
        for (path, name) in self.wanted.drain(..) {
            self.common.entry(path).and_modify(|names| _ = names.insert(name));
        }
        for (path, names) in &self.common {
            let code = &mut self.modules.get_mut(path).expect("it has been compiled").code;
            for (index, name) in names.iter().enumerate() {
                let value = match &**name {
                    "default" => "$load().__esModule ? $load().default : $load()".into(),
                    name => format!("$load()[{}]", quoted(name)),
                };
                *code += &format!(
                    "const $named{index} = {value}; export {{ $named{index} as {} }};\n",
                    quoted(name)
                );
            }
        }
    }
}

fn imported_names(statement: &Statement<'_>) -> Vec<String> {
    let name_of = |specifier: &ImportDeclarationSpecifier| match specifier {
        ImportDeclarationSpecifier::ImportSpecifier(it) => Some(it.imported.name().to_string()),
        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default".into()),
        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
    };
    match statement {
        Statement::ImportDeclaration(it) => {
            it.specifiers.iter().flatten().filter_map(name_of).collect()
        }
        Statement::ExportFromDeclaration(it) => {
            it.specifiers.iter().map(|it| it.local.name().to_string()).collect()
        }
        _ => Vec::new(),
    }
}

/// The names that a file gives `require`.
#[derive(Default)]
struct Required(BTreeSet<String>);

impl<'a> Visit<'a> for Required {
    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        if let (true, [Argument::StringLiteral(name)]) =
            (call.callee.is_specific_id("require"), &call.arguments[..])
        {
            self.0.insert(name.value.to_string());
        }
        walk::walk_call_expression(self, call);
    }
}
