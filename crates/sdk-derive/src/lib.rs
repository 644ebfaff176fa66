//! `#[derive(Schema)]`. It is documented where it is re-exported, in `wardian-sdk`.

mod options;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Fields, Ident, Result, Type};

use options::{Options, description};

#[proc_macro_derive(Schema, attributes(wardian))]
pub fn derive_schema(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = syn::parse_macro_input!(input as DeriveInput);
    expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

struct Field<'a> {
    ident: &'a Ident,
    ty: &'a Type,
    name: String,
    position: usize,
    description: String,
    options: Options,
}

/// The struct's fields, in the order of their names, which is their order in a value.
fn fields(input: &DeriveInput) -> Result<Vec<Field<'_>>> {
    let declared = match &input.data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => &data.fields,
        _ => return Err(Error::new_spanned(input, "a schema is a struct with named fields")),
    };
    let mut fields = Vec::new();
    for (position, field) in declared.iter().enumerate() {
        let Some(ident) = &field.ident else { continue };
        let options = Options::parse(&field.attrs)?;
        let name = options.rename.clone().unwrap_or_else(|| ident.unraw().to_string());
        let description = description(&field.attrs);
        fields.push(Field { ident, ty: &field.ty, name, position, description, options });
    }
    fields.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(fields)
}

fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let (skipped, fields): (Vec<_>, Vec<_>) =
        fields(input)?.into_iter().partition(|field| field.options.has("skip"));
    let (ty, visibility) = (&input.ident, &input.vis);
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let description = description(&input.attrs);
    let deprecated = Options::parse(&input.attrs)?.has("deprecated");

    let schemas = fields.iter().map(field_schema);
    let idents: Vec<_> = fields.iter().map(|field| field.ident).collect();
    let skipped = skipped.iter().map(|field| field.ident);
    let indices = 0..fields.len();
    let keys = fields.iter().enumerate().map(|(index, Field { ident, ty, description, .. })| {
        let key = format_ident!("{}", ident.unraw().to_string().to_uppercase());
        quote! {
            #[doc = #description]
            #visibility const #key: ::wardian_sdk::Attribute<Self, #ty> =
                ::wardian_sdk::Attribute::new(#index);
        }
    });

    Ok(quote! {
        #[allow(dead_code)]
        impl #parameters #ty #arguments #bounds { #(#keys)* }

        impl #parameters ::wardian_sdk::Schema for #ty #arguments #bounds {
            const BLOCK: &'static ::wardian_sdk::derive::Block = &::wardian_sdk::derive::Block {
                description: #description,
                deprecated: #deprecated,
                fields: &[#(#schemas),*],
            };

            fn from_attributes(value: &::wardian_sdk::Value) -> ::wardian_sdk::Result<Self> {
                Ok(Self {
                    #(#idents: <Self as ::wardian_sdk::Schema>::BLOCK.decode(#indices, value)?,)*
                    #(#skipped: ::core::default::Default::default(),)*
                })
            }

            fn into_attributes(self) -> ::std::vec::Vec<::wardian_sdk::Value> {
                ::std::vec![#(::wardian_sdk::Data::into_value(self.#idents)),*]
            }
        }
    })
}

fn field_schema(field: &Field<'_>) -> TokenStream {
    let Field { ty, name, position, description, options, .. } = field;
    let sdk = quote!(::wardian_sdk::derive);
    let mut settings: Vec<_> = (options.switches.iter())
        .map(|switch| match switch.to_string().as_str() {
            "block" => quote!(block: true, nested: Some(#sdk::Nested::of::<#ty>())),
            "nested" => quote!(nested: Some(#sdk::Nested::of::<#ty>())),
            _ => quote!(#switch: true),
        })
        .collect();
    for (key, value) in &options.values {
        settings.push(match key.to_string().as_str() {
            "default" => quote!(default: Some(|| #sdk::default::<#ty>(#value))),
            "validate" => quote!(validate: Some(|value| #sdk::validate::<#ty>(value, #value))),
            "replace_if" => quote!(replace_if: Some(#value)),
            _ => quote!(#key: #value),
        });
    }
    quote!(#sdk::Field { #(#settings,)* ..#sdk::Field::new::<#ty>(#name, #position, #description) })
}
