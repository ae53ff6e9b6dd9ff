//! `embed!`: a folder's files as a list of paths and contents.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use proc_macro2::TokenStream;
use quote::quote;
use syn::LitStr;

pub fn expand(folder: &LitStr) -> syn::Result<TokenStream> {
    let root =
        Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(folder.value());
    let mut files = Vec::new();
    list(&root, "", &mut files).map_err(|error| {
        syn::Error::new(folder.span(), format!("cannot read {}: {error}", root.display()))
    })?;
    files.sort();
    let entries = files.iter().map(|(name, path)| {
        let path = path.to_string_lossy();
        quote!((#name, include_bytes!(#path)))
    });
    Ok(quote!(::zonecast::__private::files(&[#(#entries),*])))
}

/// Hidden files are left out: they belong to editors and version control, not to players.
fn list(folder: &Path, prefix: &str, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if name.starts_with('.') {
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
