//! Zonecast's derives. Use them through the `zonecast` crate, which documents them.
//!
//! That crate also runs their examples, which need it: see `MacroExamples` there.

mod embed;
mod state;

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, LitStr, parse_macro_input};

/// Makes a struct the state of a kind of entity, named after the struct in snake case.
///
/// The struct needs `Default`. Each field is saved and stays on the server, unless it is marked:
///
/// | Mark | Effect |
/// | --- | --- |
/// | `#[state(public)]` | Sent to everyone who sees the entity |
/// | `#[state(owner)]` | Sent to its player, once it is on disk |
/// | `#[state(unsaved)]` | Reset by a restart or a logout. Combines with the others |
///
#[cfg_attr(not(doctest), doc = include_str!("examples/state.md"))]
#[proc_macro_derive(State, attributes(state))]
pub fn derive_state(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    state::expand(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lets a type be a command, mail, an event or a part of an entity's state.
///
/// It derives `Clone`, `Debug` and serde's traits. An enum's variants are named in snake case.
///
#[cfg_attr(not(doctest), doc = include_str!("examples/data.md"))]
#[proc_macro_attribute]
pub fn data(arguments: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as syn::parse::Nothing);
    let item = parse_macro_input!(item as DeriveInput);
    let rename = matches!(item.data, Data::Enum(_)).then(|| quote!(rename_all = "snake_case"));
    quote! {
        #[derive(Clone, Debug, ::zonecast::__private::serde::Serialize, ::zonecast::__private::serde::Deserialize)]
        #[serde(crate = "::zonecast::__private::serde", #rename)]
        #item
    }
    .into()
}

/// Puts the files of a folder, given relative to `Cargo.toml`, into the program. Those whose names
/// start with a dot are left out. The nearest Tiled project file above the folder is taken too.
///
/// Editing one of them causes a rebuild. So does adding one, if `build.rs` prints
/// `cargo::rerun-if-changed=FOLDER`, as that of a game from `zonecast new` does.
///
#[cfg_attr(not(doctest), doc = include_str!("examples/embed.md"))]
#[proc_macro]
pub fn embed(input: TokenStream) -> TokenStream {
    let folder = parse_macro_input!(input as LitStr);
    embed::page(&folder).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Like [`embed!`], as a bare list of paths and contents. It is for the engine's own pages.
#[proc_macro]
pub fn files(input: TokenStream) -> TokenStream {
    let folder = parse_macro_input!(input as LitStr);
    embed::files(&folder).unwrap_or_else(syn::Error::into_compile_error).into()
}
