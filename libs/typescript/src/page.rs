//! Compiles one TypeScript file of a page to a module that a browser can load beside the others.

use anyhow::Result;
use oxc_allocator::Allocator;

use crate::resolve::{File, Files, is_relative, resolve};
use crate::source::{Source, imported};

/// `files` are the page's, by their paths from the game's folder, and `file` is one of them. It is to be served with
/// `.js` for `.ts`, as are those that it imports. The package `zonecast` is the SDK, at the top of the page's folder.
pub fn compile_page_file(files: Files, file: &File) -> Result<String> {
    let source = Source { path: &file.path, text: zonecast_text::decode(&file.path, &file.bytes)? };
    let allocator = Allocator::default();
    let mut program = source.strip(&allocator)?;
    let to_top = format!("./{}", "../".repeat(file.path.matches('/').count().saturating_sub(1)));
    for name in program.body.iter_mut().filter_map(imported) {
        let served = match name.value.as_str() {
            "zonecast" => "zonecast.js".into(),
            it if is_relative(it) && !it.ends_with("/zonecast.js") => {
                let hint = "a page can import its own files, and only types from any others";
                let found = resolve(files, &file.path, it);
                let found = found
                    .map_err(|it| source.error_at(name.span.start, format!("{it}: {hint}")))?;
                let inner = found.path.split_once('/').map_or("", |(_, inner)| inner);
                inner.strip_suffix(".ts").map_or(inner.into(), |stem| format!("{stem}.js"))
            }
            // An import map or a full URL says where it is.
            _ => continue,
        };
        (name.value, name.raw) = (allocator.alloc_str(&format!("{to_top}{served}")).into(), None);
    }
    let written = source.write(&program);
    let map = written.map.map(|map| format!("//# sourceMappingURL={}\n", map.to_data_url()));
    Ok(written.code + &map.unwrap_or_default())
}
