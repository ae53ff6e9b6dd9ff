//! `#[derive(State)]`: generates the code that lists, encodes and decodes each field of an entity's state.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Ident};

/// A gateway notes which of an entity's fields have changed in one 64-bit word.
const MAX_FIELDS: usize = 64;

/// In the order that fields are numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Visibility {
    Public,
    Owner,
    Server,
}

struct ParsedField {
    name: Ident,
    ty: syn::Type,
    vis: syn::Visibility,
    visibility: Visibility,
    saved: bool,
}

fn read(field: &syn::Field) -> syn::Result<ParsedField> {
    let unnamed = || Error::new_spanned(field, "a state's fields need names");
    let name = field.ident.clone().ok_or_else(unnamed)?;
    let mut read = ParsedField {
        name,
        ty: field.ty.clone(),
        vis: field.vis.clone(),
        visibility: Visibility::Server,
        saved: true,
    };
    for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("state")) {
        attribute.parse_nested_meta(|mark| {
            let open = read.visibility == Visibility::Server;
            match mark.path.get_ident().map(Ident::to_string).as_deref() {
                Some("public") if open => read.visibility = Visibility::Public,
                Some("owner") if open => read.visibility = Visibility::Owner,
                Some("unsaved") => read.saved = false,
                _ => return Err(mark.error("expected `unsaved`, or one of `public` and `owner`")),
            }
            Ok(())
        })?;
    }
    Ok(read)
}

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let name = &input.ident;
    let (Data::Struct(data), true) = (&input.data, input.generics.params.is_empty()) else {
        return Err(Error::new_spanned(name, "a state is a struct without generics"));
    };
    let mut fields = data.fields.iter().map(read).collect::<syn::Result<Vec<_>>>()?;
    if fields.len() > MAX_FIELDS {
        return Err(Error::new_spanned(name, format!("a state has at most {MAX_FIELDS} fields")));
    }
    fields.sort_by_key(|field| field.visibility);

    let private = quote!(::zonecast::__private);
    let kind = snake_case(&name.unraw().to_string());
    let descriptions = fields.iter().map(|ParsedField { name, visibility, saved, .. }| {
        let (name, visibility) = (name.unraw().to_string(), format_ident!("{}", format!("{visibility:?}")));
        quote!(#private::Field { name: #name, visibility: #private::Visibility::#visibility, saved: #saved })
    });
    let names: Vec<_> = fields.iter().map(|field| &field.name).collect();
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let indices: Vec<_> = (0..fields.len()).collect();
    let shown = fields.iter().take_while(|field| field.visibility != Visibility::Server).count();
    let (shown_indices, shown_types) = (&indices[..shown], &types[..shown]);
    let public = fields.iter().take_while(|field| field.visibility == Visibility::Public).count();
    let (public_names, public_types, public_indices) =
        (&names[..public], &types[..public], &indices[..public]);
    let public_vis = fields[..public].iter().map(|field| &field.vis);
    let (vis, public_name) = (&input.vis, format_ident!("{}PublicFields", name));
    Ok(quote! { const _: () = {
        #[allow(dead_code, missing_docs, missing_debug_implementations)]
        #vis struct #public_name { #(#public_vis #public_names: #public_types),* }

        #[automatically_derived]
        impl ::zonecast::State for #name {
            const KIND: &'static str = #kind;
            const FIELDS: &'static [#private::Field] = &[#(#descriptions),*];

            type Public = #public_name;

            fn read_public(_fields: &[#private::Raw]) -> ::core::result::Result<#public_name, #private::PackError> {
                ::core::result::Result::Ok(#public_name { #(#public_names: #private::decode(_fields[#public_indices].bytes())?),* })
            }

            fn increment(number: u8) -> u8 {
                number + 1
            }

            fn put_field(&self, index: usize, out: &mut ::std::vec::Vec<u8>) {
                match index {
                    #(#indices => #private::put(out, &self.#names),)*
                    _ => ::core::unreachable!("no field {index}"),
                }
            }

            fn known_encoding(&mut self, index: usize) -> ::core::option::Option<&mut ::core::option::Option<#private::Raw>> {
                #[allow(unused_imports)]
                use #private::Untracked as _;
                match index {
                    #(#indices => #private::FieldRef(&mut self.#names).known_encoding(),)*
                    _ => ::core::unreachable!("no field {index}"),
                }
            }

            fn set_field(&mut self, index: usize, bytes: &[u8]) -> ::core::result::Result<(), #private::PackError> {
                match index {
                    #(#indices => #private::decode(bytes).map(|value| self.#names = value),)*
                    _ => ::core::unreachable!("no field {index}"),
                }
            }

            fn check_field(index: usize, bytes: &[u8]) -> ::core::result::Result<(), #private::PackError> {
                match index {
                    #(#indices => #private::decode_whole::<#types>(bytes).map(::core::mem::drop),)*
                    _ => ::core::unreachable!("no field {index}"),
                }
            }

            fn read_shown<'de, __A: #private::serde::de::SeqAccess<'de>>(index: usize, mut _from: __A) -> ::core::result::Result<(), __A::Error> {
                match index {
                    #(#shown_indices => _from.next_element::<#shown_types>().map(::core::mem::drop),)*
                    _ => ::core::unreachable!("no shown field {index}"),
                }
            }
        }
    }; })
}

/// The same rule that serde applies to variants, so that kinds and commands are named alike.
fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}
