//! `embed!`: a folder's files as a list of paths and contents.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use proc_macro2::TokenStream;
use quote::quote;
use syn::LitStr;

pub fn page(folder: &LitStr) -> syn::Result<TokenStream> {
    let (package, files) = (env::var("CARGO_PKG_NAME").unwrap_or_default(), files(folder)?);
    Ok(quote!(::zonecast::__private::files(#package, #files)))
}

pub fn files(folder: &LitStr) -> syn::Result<TokenStream> {
    let root =
        Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(folder.value());
    let mut files = Vec::new();
    list(&root, "", &mut files).and_then(|()| add_projects_above(&root, &mut files)).map_err(
        |error| syn::Error::new(folder.span(), format!("cannot read {}: {error}", root.display())),
    )?;
    files.sort();
    let entries = files.iter().map(|(name, path)| {
        let path = path.to_string_lossy();
        quote!((#name, include_bytes!(#path)))
    });
    Ok(quote!(&[#(#entries),*]))
}

fn is_project(name: &str) -> bool {
    name.to_lowercase().ends_with(".tiled-project") && !name.starts_with("._")
}

/// A Tiled project has the defaults of its maps' classes, and is often kept above their folder.
/// Adds those of the nearest folder that has any, up to the one with `Cargo.toml`.
fn add_projects_above(root: &Path, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    let (root, count) = (root.canonicalize()?, files.len());
    for (below, folder) in root.ancestors().zip(root.ancestors().skip(1)) {
        if files.len() > count || below.join("Cargo.toml").exists() {
            break;
        }
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if is_project(&name) {
                files.push((format!("../{name}"), entry.path()));
            }
        }
    }
    Ok(())
}

/// Hidden files are left out: they belong to editors and version control, not to players.
fn list(folder: &Path, prefix: &str, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if name.starts_with('.') && !is_project(&name) {
            continue;
        }
        if path.is_dir() {
            list(&path, &format!("{prefix}{name}/"), files)?;
        } else {
            files.push((format!("{prefix}{name}"), path));
        }
    }
    Ok(())
}
