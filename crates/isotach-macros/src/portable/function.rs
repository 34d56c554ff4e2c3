//! A portable function: its twin, and the functions by which other twins find that.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Block, FnArg, Ident, ItemFn, Pat, Result, ReturnType, Signature, Type, parse_quote,
};

use super::sequence::only_walks;
use crate::located::{self, at};
use crate::proof::{self, Setting};
use crate::syntax::{
    attempt, cx, dispatch_name, hidden, inline, is_capitalised, is_condition, marker_name,
    no_lints, path_name, private, refuse, site, twin_name,
};
use crate::twin::{Kind, Twin, refuse_cfg_in_signature, simple_name};
use crate::types::{Array, bare_type, bound_for_twin, held, named, names, shared_array, widen};

pub fn refuse_qualifiers(signature: &Signature) -> Result<()> {
    match (signature.asyncness, signature.unsafety, &signature.abi) {
        (Some(token), ..) => refuse(
            token,
            "kernel code cannot be `async`; drop it, since a launch does not wait anyway",
        ),
        (_, Some(token), _) => refuse(token, "kernel code is safe Rust; drop the `unsafe`"),
        (.., Some(abi)) => refuse(
            abi,
            "kernel code has no ABI; drop the `extern`, and call it from a wrapper",
        ),
        _ => refuse_cfg_in_signature(signature),
    }
}

/// Turns each `impl Trait` among the parameters into a generic parameter.
pub fn name_anonymous_types(signature: &mut Signature) {
    struct Namer<'a>(&'a mut syn::Generics);

    impl VisitMut for Namer<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            visit_mut::visit_type_mut(self, ty);
            if let Type::ImplTrait(anonymous) = ty {
                let (name, bounds) = (
                    format_ident!("Impl{}", self.0.params.len()),
                    &anonymous.bounds,
                );
                self.0.params.push(parse_quote!(#name: #bounds));
                *ty = parse_quote!(#name);
            }
        }
    }

    for input in &mut signature.inputs {
        Namer(&mut signature.generics).visit_fn_arg_mut(input);
    }
}

/// Adds the twin's bounds to each `impl Trait`.
struct Anonymous(Result<()>);

impl VisitMut for Anonymous {
    fn visit_type_impl_trait_mut(&mut self, ty: &mut syn::TypeImplTrait) {
        let private = private();
        self.0 = std::mem::replace(&mut self.0, Ok(())).and(widen(&mut ty.bounds, &quote!(_)));
        ty.bounds.push(parse_quote!(#private::Val));
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        visit_mut::visit_type_reference_mut(self, reference);
        if let Type::ImplTrait(ty) = &*reference.elem {
            *reference.elem = parse_quote!((#ty));
        }
    }
}

#[derive(PartialEq)]
pub enum Passing {
    Value,
    Shared,
    Exclusive,
    /// A shared slice or view.
    Array,
    /// `&mut [T]`, which in a kernel is a local array.
    Elements,
}

pub struct Input {
    /// Its name in the host's version.
    pub host: Ident,
    pub pattern: Pat,
    pub passing: Passing,
    /// The twin's type.
    pub ty: Type,
}

impl Passing {
    fn is_exclusive(&self) -> bool {
        matches!(self, Self::Exclusive | Self::Elements)
    }
}

/// A function's body, rewritten.
pub struct Body {
    /// A block.
    pub twin: TokenStream,
    /// The statements of [`proof::of`], or `None` if the twin is only the macro's refusal.
    pub proof: Option<TokenStream>,
}

impl Input {
    fn parse(position: usize, input: &FnArg) -> Result<Self> {
        let (pattern, ty): (Pat, &Type) = match input {
            FnArg::Typed(input) => ((*input.pat).clone(), &input.ty),
            FnArg::Receiver(receiver) => {
                let (mutability, ident) = (
                    receiver.mutability.filter(|_| receiver.reference.is_none()),
                    Ident::from(receiver.self_token),
                );
                (
                    Pat::Ident(syn::PatIdent {
                        attrs: Vec::new(),
                        by_ref: None,
                        mutability,
                        ident,
                        subpat: None,
                    }),
                    &receiver.ty,
                )
            }
        };
        let (passing, twin) = match bare_type(ty) {
            _ if named(ty, "Team").is_some() => {
                return refuse(
                    ty,
                    "a team can only be used in the kernel itself; give the helper the work of one index",
                );
            }
            Type::Reference(to) if to.mutability.is_some() => match Array::parse(&to.elem) {
                Some(Array { rank: Some(_), .. }) => {
                    return refuse(
                        ty,
                        "a helper cannot take a whole output, which other items write too; take one element as `&mut T`",
                    );
                }
                Some(Array { element, .. }) => {
                    let (private, element) = (private(), plain(element)?);
                    let ty = parse_quote!(impl #private::Sequence<Item = #element> + #private::IndexedMut<usize>);
                    (Passing::Elements, ty)
                }
                None => (Passing::Exclusive, plain(&to.elem)?),
            },
            _ if shared_array(ty).is_some() => (Passing::Array, held(ty)?),
            Type::Reference(to) => (Passing::Shared, plain(&to.elem)?),
            _ => (Passing::Value, plain(ty)?),
        };
        let host = simple_name(&pattern).map_or_else(
            || hidden(format!("input{position}")),
            |name| name.ident.clone(),
        );
        Ok(Self {
            host,
            pattern,
            passing,
            ty: twin,
        })
    }
}

/// A type that the host's version can hand over as it is, because it holds no reference.
fn plain(ty: &Type) -> Result<Type> {
    let twin = held(ty)?;
    if twin.to_token_stream().to_string() != ty.to_token_stream().to_string() {
        return refuse(
            ty,
            "here a portable function can only have a reference to a whole slice or view; use the value, or a `#[portable]` struct of slices",
        );
    }
    Ok(twin)
}

/// Whether a result is a reference to a value, or an `Option` of one.
pub fn lends(ty: &Type) -> bool {
    match named(ty, "Option").as_deref() {
        Some([syn::GenericArgument::Type(payload)]) => lends(payload),
        _ => matches!(bare_type(ty), Type::Reference(_)) && shared_array(ty).is_none(),
    }
}

/// A function whose signature has the bounds that its twin needs.
pub struct Function {
    pub signature: Signature,
    pub inputs: Vec<Input>,
    /// The twin's.
    pub output: Type,
}

impl Function {
    pub fn parse(signature: &Signature) -> Result<Self> {
        refuse_qualifiers(signature)?;
        let (mut signature, mut anonymous) = (signature.clone(), Anonymous(Ok(())));
        bound_for_twin(&mut signature.generics)?;
        signature
            .inputs
            .iter_mut()
            .for_each(|input| anonymous.visit_fn_arg_mut(input));
        anonymous.0?;
        let inputs = signature
            .inputs
            .iter()
            .enumerate()
            .map(|(k, input)| Input::parse(k, input))
            .collect::<Result<_>>()?;
        let mut output = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) if matches!(bare_type(ty), Type::ImplTrait(_)) => {
                return refuse(
                    ty,
                    "a portable function cannot return `impl Trait`; name the type",
                );
            }
            ReturnType::Type(_, ty) if shared_array(ty).is_some() || lends(ty) => held(ty)?,
            ReturnType::Type(_, ty) => plain(ty)?,
        };
        Unelide.visit_type_mut(&mut output);
        Ok(Self {
            signature,
            inputs,
            output,
        })
    }

    /// Lets a local array stand for each slice that the body only walks. A trait's functions cannot,
    /// since their twins' signatures must agree.
    pub fn accept_arrays(&mut self, block: &Block) {
        for (input, written) in self.inputs.iter_mut().zip(&self.signature.inputs) {
            if let FnArg::Typed(written) = written
                && let Some(Type::Slice(slice)) = shared_array(&written.ty).map(bare_type)
                && simple_name(&input.pattern).is_some_and(|name| only_walks(block, &name.ident))
                && let Ok(element) = held(&slice.elem)
            {
                let private = private();
                input.ty = parse_quote!(impl #private::Sequence<Item = #element>);
            }
        }
    }

    pub fn names(&self) -> Vec<Ident> {
        (0..self.inputs.len())
            .map(|k| hidden(format!("parameter{k}")))
            .collect()
    }

    /// The types of the twin's parameters, but for the executor.
    fn types(&self) -> Vec<TokenStream> {
        let private = private();
        let ty = |Input { passing, ty, .. }: &Input| {
            let mutability = passing.is_exclusive().then(|| quote!(mut));
            quote!(&#mutability #private::V<__E, #ty>)
        };
        self.inputs.iter().map(ty).collect()
    }

    /// The twin's parameters, but for the executor.
    pub fn parameters(&self) -> Vec<TokenStream> {
        let named = self.names().into_iter().zip(self.types());
        named.map(|(name, ty)| quote!(#name: #ty)).collect()
    }

    /// A twin's signature, with this function's generics and result.
    pub fn head(&self, name: &Ident, parameters: &[TokenStream]) -> TokenStream {
        let (private, cx, output) = (private(), cx(), &self.output);
        let (generics, bounds) = (
            self.signature.generics.params.iter(),
            &self.signature.generics.where_clause,
        );
        at(
            self.signature.ident.span(),
            || located::quote!(fn #name<#(#generics,)* __E: #private::Exec>(#(#parameters,)* #cx: &mut __E) -> #private::Flow<#private::V<__E, #output>> #bounds),
        )
    }

    pub fn body(&self, block: &Block, outline: bool, setting: Setting) -> Body {
        at(self.signature.ident.span(), || {
            self.rewrite(block, outline, setting)
        })
    }

    fn rewrite(&self, block: &Block, outline: bool, setting: Setting) -> Body {
        let setting = setting.with(|it| it.visit_signature(&self.signature));
        let (cx, names, imports, output) = (cx(), self.names(), Twin::imports(), &self.output);
        let declare = |twin: &mut Twin| {
            let bind = |(input, value): (&Input, &Ident)| match (
                input.passing.is_exclusive(),
                simple_name(&input.pattern),
            ) {
                (true, Some(name)) if name.mutability.is_none() => {
                    twin.declare(&name.ident, Kind::Exclusive)?;
                    Ok(twin.define(&quote!(#value)))
                }
                (true, _) if !matches!(input.pattern, Pat::Wild(_)) => {
                    refuse(&input.pattern, "give a `&mut` parameter a plain name")
                }
                _ => twin.bind_parameter(
                    &input.pattern,
                    input.passing != Passing::Value,
                    &quote!(#value),
                ),
            };
            self.inputs.iter().zip(&names).map(bind).collect()
        };
        let (mut value, proof) = match Twin::of(block, setting, declare) {
            Ok((value, twin)) => (
                value,
                proof::of(&self.signature, block, setting, twin.uncalled()),
            ),
            Err(error) => {
                let error = error.into_compile_error();
                return Body {
                    twin: quote!({ #error }),
                    proof: None,
                };
            }
        };
        if outline {
            let (arguments, parts) = (hidden("arguments"), (0..names.len()).map(syn::Index::from));
            let inputs = self.inputs.iter().map(|input| &input.ty);
            let inputs = quote!((#(#inputs,)*));
            let head = |executor| quote!((#arguments: &__iso::V<#executor, #inputs>, #cx: &mut #executor) -> __iso::Flow<__iso::V<#executor, #output>>);
            let [generic, scalar, trace] =
                [quote!(__E), quote!(__iso::Scalar), quote!(__iso::Trace)].map(head);
            // These two are not generic, so the library compiles them, and no user's crate does again.
            let function = quote!({
                fn __generic<__E: __iso::Exec> #generic { #(let #names = &#arguments.__rep.#parts;)* ::core::result::Result::Ok(#value) }
                #[inline(never)] fn __scalar #scalar { __generic(#arguments, #cx) }
                #[inline(never)] fn __trace #trace { __generic(#arguments, #cx) }
                __iso::for_executor(__scalar, __trace)
            });
            let call = attempt(quote!(__iso::Exec::outlined(#cx, &#arguments, #function)));
            value = quote!({ let #arguments = __iso::tuple((#(*#names,)*), #cx); #call });
        }
        let name = &self.signature.ident;
        let site = site(name.span(), &name.to_string());
        let call = attempt(located::quote!(__iso::Exec::call(#cx, #site, || ())));
        let body = at(block.brace_token.span.close(), || {
            let (cx, result) = (crate::syntax::cx(), hidden("result"));
            located::quote!({ #imports #call; let #result: __iso::V<__E, #output> = #value; __iso::Exec::returned(#cx); ::core::result::Result::Ok(#result) })
        });
        Body {
            twin: body,
            proof: Some(proof),
        }
    }

    /// `::<…>` for calling the twin.
    pub fn turbofish(&self) -> TokenStream {
        let names = names(&self.signature.generics);
        quote!(::<#(#names,)* _>)
    }

    /// The functions by which a twin finds this associated function's twin: one for a call by path,
    /// and for a method another with its receiver. `owner` names the type, or the type as the trait.
    /// A method also has a marker. `origin` is the function's, as the library's `lang::hiding` has it.
    pub fn dispatchers(&self, owner: &TokenStream, origin: &TokenStream) -> Vec<TokenStream> {
        let (private, cx, call, names) = (private(), cx(), hidden("call"), self.names());
        let (name, output, generics) = (
            &self.signature.ident,
            &self.output,
            &self.signature.generics,
        );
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
                (quote!(&mut self,), quote!(Unique))
            }
            Passing::Shared | Passing::Array => (quote!(&self,), quote!(Shared)),
            Passing::Value => (quote!(self,), quote!(ByValue)),
        };
        let marker = marker_name(name);
        vec![
            by_path,
            quote!(fn #marker(#receiver) -> #private::Found<Self, #private::#kind, #origin> { loop {} }),
            dispatcher(dispatch_name(name), receiver, types, prepare),
        ]
    }
}

/// A twin's result borrows nothing, so its elided lifetimes can be any.
struct Unelide;

impl VisitMut for Unelide {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = syn::Lifetime::new("'static", lifetime.span());
        }
    }
}

/// The attributes of a twin: the function's `cfg`s, and its own.
pub fn twin_attributes(attributes: &[Attribute]) -> TokenStream {
    let (conditions, no_lints) = (
        attributes
            .iter()
            .filter(|attribute| is_condition(attribute)),
        no_lints(),
    );
    quote!(#(#conditions)* #[doc(hidden)] #no_lints)
}

/// The attributes of a host's version.
pub fn host_attributes(attributes: &[Attribute], refused: bool) -> TokenStream {
    // Only those that are called on the host need be compiled.
    let inline = attributes
        .iter()
        .all(|attribute| !attribute.path().is_ident("inline"))
        .then(|| quote!(#[inline]));
    let no_lints = refused.then(no_lints);
    quote!(#(#attributes)* #inline #no_lints #[allow(clippy::multiple_bound_locations, clippy::implied_bounds_in_impls)])
}

/// The function by which a call proves that it names this function, and not one that hides it. It
/// takes the twin's arguments and result, from which rustc infers the generics.
fn callees(item: &ItemFn) -> Result<TokenStream> {
    let (private, named, portable) = (private(), hidden("named"), hidden("portable"));
    let mut signature = item.sig.clone();
    name_anonymous_types(&mut signature);
    let mut function = Function::parse(&signature)?;
    function.accept_arrays(&item.block);
    let (generics, output) = (&function.signature.generics, &function.output);
    let (parameters, bounds) = (generics.params.iter(), &generics.where_clause);
    let inputs = function.inputs.iter().map(|input| &input.ty);
    let (name, stated) = (&signature.ident, names(&item.sig.generics));
    let (mut written, mut inference) = (TokenStream::new(), TokenStream::new());
    // A turbofish cannot give the lifetimes, or the types that are written as `impl Trait`.
    if generics.params.len() > stated.len() {
        let types = signature.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(input) => Some(&input.ty),
            FnArg::Receiver(_) => None,
        });
        let (types, result): (Vec<_>, _) = match &signature.output {
            ReturnType::Type(_, ty) => (types.collect(), quote!(#ty)),
            ReturnType::Default => (types.collect(), quote!(())),
        };
        // Among the parameters, these imply the bounds on the lifetimes.
        written = quote!(#(#types,)* #result,);
        inference = quote!(let _: #result = #portable(#(#private::any::<#types>()),*););
    }
    Ok(quote! {
        fn __iso_callees<#(#parameters,)* __E: #private::Exec, __F>(
            #named: __F,
            #(_: &#private::V<__E, #inputs>,)*
            _: &#private::V<__E, #output>,
            _: ::core::marker::PhantomData<(#written)>,
        ) -> impl ::core::marker::Sized #bounds {
            let #portable = #name::<#(#stated),*>;
            #inference
            #private::Callees(#named, #portable)
        }
    })
}

/// A function outside any `impl` block.
pub fn free(item: ItemFn, outline: bool, setting: Setting) -> Result<TokenStream> {
    let ItemFn {
        attrs, vis, block, ..
    } = &item;
    if is_capitalised(&item.sig.ident) {
        return refuse(
            &item.sig.ident,
            "a kernel would take this name for a struct's; start it with a lower-case letter",
        );
    }
    let mut function = Function::parse(&item.sig)?;
    function.accept_arrays(block);
    let (name, turbofish) = (&item.sig.ident, function.turbofish());
    let Body { twin: body, proof } = function.body(block, outline, setting);
    let refused = proof.is_none();
    let host = function.host(
        proof.map(|proof| (&**block, proof)),
        &quote!(#name::twin #turbofish),
        &TokenStream::new(),
    );
    let private = private();
    let head = function.head(&format_ident!("twin"), &function.parameters());
    let (callees, conditions) = (callees(&item)?, attrs.iter().filter(|it| is_condition(it)));
    let (host_attributes, twin_attributes, inline) = (
        host_attributes(attrs, refused),
        twin_attributes(attrs),
        inline(),
    );
    Ok(quote! {
        #host_attributes
        #vis #host

        #twin_attributes
        #vis enum #name {}

        #twin_attributes
        unsafe impl #private::Function for #name {}

        #twin_attributes
        impl #name {
            #inline
            #vis #head #body
        }

        // With `dead_code` allowed here, rustc would think the function used.
        #(#conditions)*
        #[doc(hidden)]
        #[allow(deprecated, private_bounds, private_interfaces, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        impl #name { #vis #callees }
    })
}
