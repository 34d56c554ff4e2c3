//! The functions by which a twin finds the twin of an associated function.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

use super::function::{Function, Passing};
use crate::syntax::{cx, dispatch_name, hidden, marker_name, path_name, private, twin_name};

impl Function {
    /// The functions by which a twin finds this associated function's twin: one for a call by path,
    /// and for a method another with its receiver. `owner` names the type, or the type as the trait.
    /// A method also has a marker. `origin` is the function's, as the library's `lang::hiding` has it.
    pub fn dispatchers(&self, owner: &TokenStream, origin: &TokenStream) -> Vec<TokenStream> {
        let (private, cx, call, names) = (private(), cx(), hidden("call"), self.names());
        let (name, output, generics) = (&self.signature.ident, &self.output, &self.generics);
        let (twin, turbofish) = (twin_name(name), self.turbofish());
        let dispatcher =
            |name: Ident, receiver: TokenStream, types: Vec<TokenStream>, prepare: TokenStream| {
                let (parameters, bounds) = (generics.params.iter(), &generics.where_clause);
                quote! {
                    fn #name<'__call, #(#parameters,)* __E: #private::Exec>(
                        #receiver #call: #private::Call<'__call, __E, (#(#types,)*)>
                    ) -> #private::Answer<'__call, __E, #output, #origin> #bounds {
                        let ((#(#names,)*), #cx) = unsafe { #private::Call::open(#call) };
                        #prepare
                        let #call = #owner::#twin #turbofish(#(#names,)* #cx);
                        unsafe { #private::Answer::new(#call) }
                    }
                }
            };
        let by_path = dispatcher(path_name(name), quote!(), self.types(), quote!());
        if self.signature.receiver().is_none() {
            return vec![by_path];
        }
        let (first, mut types, mut prepare) = (&names[0], self.types(), TokenStream::new());
        types[0] = quote!(&#private::V<__E, Self>);
        let (receiver, kind) = match self.inputs[0].passing {
            Passing::Exclusive | Passing::Elements => {
                prepare = quote!(let #first = #private::Exclusive::__exclusive(#first, #cx););
                types[0] = quote!(&mut impl #private::Exclusive<__E, Self>);
                // It must be found before the last resort, which takes `&mut self`. The marker says what Rust does.
                (quote!(&self,), quote!(Unique))
            }
            Passing::Shared | Passing::Array => (quote!(&self,), quote!(Shared)),
            Passing::Value | Passing::Code => (quote!(self,), quote!(ByValue)),
        };
        let marker = marker_name(name);
        vec![
            by_path,
            quote!(fn #marker(#receiver) -> #private::Found<Self, #private::#kind, #origin> { loop {} }),
            dispatcher(dispatch_name(name), receiver, types, prepare),
        ]
    }
}
