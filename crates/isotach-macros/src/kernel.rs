//! `#[kernel]`: the launcher, and inside it the twin.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::parse::Parser;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{Expr, FnArg, Ident, ItemFn, Lit, Pat, PatType, Result, ReturnType, Type};

use crate::located::{self, at};
use crate::parameter::{Parameter, Role, bound_as_elements};
use crate::portable::function::{name_anonymous_types, refuse_qualifiers};
use crate::proof::{self, Setting};
use crate::syntax::{cx, hidden, inline, no_lints, private, refuse};
use crate::twin::{Kind, Memory, Nature, Reach, Twin, for_checking, simple_name};
use crate::types::{Static, bare_type, bound_for_twin, held, named, names, without_lifetimes};

#[derive(Default)]
struct Options {
    reducer: Option<Type>,
    fast_math: bool,
    in_place: bool,
}

impl Options {
    fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            if option.path.is_ident("reduce") {
                options.reducer = Some(option.value()?.parse()?);
            } else if option.path.is_ident("fast_math") {
                options.fast_math = true;
            } else if option.path.is_ident("in_place") {
                options.in_place = true;
            } else {
                return Err(option.error(
                    "unknown option; a kernel takes `reduce = REDUCER`, `fast_math` and `in_place`",
                ));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

/// A parameter that the caller passes.
struct Argument<'a> {
    /// Its name in the launcher.
    name: Ident,
    pattern: &'a Pat,
    is_reference: bool,
    parameter: Parameter<'a>,
}

/// A kernel's signature, taken apart.
struct Kernel<'a> {
    index: &'a Pat,
    /// `None` for `usize`.
    axes: Option<usize>,
    team: Option<&'a Ident>,
    arguments: Vec<Argument<'a>>,
}

fn axes(index: &PatType) -> Result<Option<usize>> {
    let is_usize = |ty: &Type| named(ty, "usize").is_some();
    match bare_type(&index.ty) {
        ty if is_usize(ty) => return Ok(None),
        Type::Array(array) if is_usize(&array.elem) => {
            if let Expr::Lit(syn::ExprLit {
                lit: Lit::Int(count),
                ..
            }) = crate::syntax::bare(&array.len)
                && let Ok(count @ 1..=4) = count.base10_parse()
            {
                return Ok(Some(count));
            }
        }
        _ => {}
    }
    refuse(
        &index.ty,
        "a kernel's first parameter is its index: write `i: usize`, or `[i, j]: [usize; 2]` with up to four",
    )
}

impl<'a> Kernel<'a> {
    fn parse(function: &'a ItemFn) -> Result<Self> {
        let typed = |input: &'a FnArg| match input {
            FnArg::Typed(input) => Ok(input),
            FnArg::Receiver(receiver) => refuse(
                receiver,
                "a kernel is a free function; pass the value as a `#[portable]` struct",
            ),
        };
        let inputs = function
            .sig
            .inputs
            .iter()
            .map(typed)
            .collect::<Result<Vec<_>>>()?;
        let Some((index, mut rest)) = inputs.split_first() else {
            return refuse(
                &function.sig.ident,
                "a kernel's first parameter is its index: write `i: usize`",
            );
        };
        let axes = axes(index)?;
        let is_team = |input: &PatType| named(&input.ty, "Team").is_some();
        let mut team = None;
        if let [first, others @ ..] = rest
            && is_team(first)
        {
            let Some(name) = simple_name(&first.pat) else {
                return refuse(&first.pat, "give the team a name: `team: Team`");
            };
            (team, rest) = (Some(&name.ident), others);
        }
        let argument = |(k, input): (usize, &&'a PatType)| {
            if is_team(input) {
                return refuse(input, "`team: Team` comes straight after the index");
            }
            let name = simple_name(&input.pat)
                .map_or_else(|| hidden(format!("argument{k}")), |name| name.ident.clone());
            Ok(Argument {
                name,
                pattern: &input.pat,
                is_reference: matches!(bare_type(&input.ty), Type::Reference(_)),
                parameter: Parameter::parse(&input.ty)?,
            })
        };
        Ok(Self {
            index: &index.pat,
            axes,
            team,
            arguments: rest
                .iter()
                .enumerate()
                .map(argument)
                .collect::<Result<_>>()?,
        })
    }

    /// Binds one item's index and arguments, given the names into which those were unpacked.
    fn declare(&self, twin: &mut Twin, unpacked: &[Ident]) -> Result<TokenStream> {
        let mut statements = twin.declare_indices(self.index, self.axes, &hidden("item"))?;
        if twin.is_in_place {
            let (indices, item) = (hidden("indices"), hidden("item"));
            statements.extend(quote!(let #indices = #item;));
        }
        if let Some(team) = self.team {
            twin.declare(team, Kind::Team)?;
        }
        for (argument, value) in self.arguments.iter().zip(unpacked) {
            statements.extend(match argument.parameter.nature() {
                Some(nature) => {
                    if nature == Nature::Struct && simple_name(argument.pattern).is_none() {
                        return refuse(argument.pattern, "a kernel takes a `&mut` struct by one name; write `d: &mut Domain`, and then `d.x[…]`");
                    }
                    if simple_name(argument.pattern).is_some_and(|name| name.mutability.is_some()) {
                        return refuse(
                            argument.pattern,
                            "a kernel's slice or view cannot be pointed elsewhere; drop this `mut`",
                        );
                    }
                    twin.declare_memory(&argument.name, nature)?;
                    twin.define(&quote!(#value))
                }
                None => twin.bind_parameter(
                    argument.pattern,
                    argument.is_reference,
                    &located::quote!(&#value),
                )?,
            });
        }
        Ok(statements)
    }
}

/// The type that an item returns, and the launcher's.
fn results(function: &ItemFn, reducer: Option<&Type>) -> Result<(Type, TokenStream)> {
    match (reducer, &function.sig.output) {
        (None, ReturnType::Default) => Ok((syn::parse_quote!(()), quote!(()))),
        (None, ReturnType::Type(_, ty)) => refuse(
            ty,
            "say how to join what the items return, as in `#[kernel(reduce = Sum)]`, or write it to an output",
        ),
        (Some(reducer), ReturnType::Default) => refuse(
            reducer,
            "there is nothing to reduce; give the kernel a return type",
        ),
        (Some(reducer), ReturnType::Type(_, ty)) => match (bare_type(reducer), bare_type(ty)) {
            (Type::Tuple(reducers), Type::Tuple(types))
                if reducers.elems.len() == types.elems.len() =>
            {
                let types = types.elems.iter();
                Ok((held(ty)?, quote!((#(::isotach::Value<#types>,)*))))
            }
            (Type::Tuple(reducers), _) => refuse(
                ty,
                format!(
                    "with {0} reducers, write the return type as a tuple of {0}",
                    reducers.elems.len()
                ),
            ),
            _ => Ok((held(ty)?, quote!(::isotach::Value<#ty>))),
        },
    }
}

/// Where a kernel touches a memory, and whether it only writes it.
fn usage(memory: &Memory) -> TokenStream {
    let (private, is_write_only) = (private(), !memory.read);
    let reach = match memory.reach {
        Reach::Own => quote!(Own),
        Reach::Anywhere => quote!(Anywhere),
        Reach::Rowwise => quote!(Rowwise),
        Reach::Transposed(axis) => quote!(Transposed { axis: #axis }),
    };
    quote!(#private::Use::#reach, #is_write_only)
}

/// The same for each field that it names, of the struct with this number.
fn field_uses(twin: &Twin, owner: usize) -> TokenStream {
    let fields = (twin.memories.iter()).filter(|memory| memory.nature == Nature::Field(owner));
    let uses = fields.map(|field| {
        let (label, usage) = (field.name.rsplit('.').next(), usage(field));
        quote!((#label, #usage))
    });
    let private = private();
    quote!(#private::FieldUses(&[#(#uses),*]))
}

/// The launcher's body.
fn launch(
    function: &ItemFn,
    options: &Options,
    kernel: &Kernel,
    generics: &syn::Generics,
    out: &Type,
) -> Result<TokenStream> {
    let (private, cx, no_lints, inline, imports) =
        (private(), cx(), no_lints(), inline(), Twin::imports());
    let (launch, packer, word, item, items) = (
        hidden("launch"),
        hidden("packer"),
        hidden("word"),
        hidden("item"),
        hidden("items"),
    );
    let unpacked: Vec<Ident> = (0..kernel.arguments.len())
        .map(|k| hidden(format!("unpacked{k}")))
        .collect();
    let setting = Setting::default().with(|it| it.visit_signature(&function.sig));
    let (body, twin) = Twin::of(&function.block, setting, |twin| {
        twin.is_in_place = options.in_place;
        kernel.declare(twin, &unpacked)
    })?;

    let (mut unpacking, mut packing, mut memories) = (Vec::new(), Vec::new(), 0..);
    for Argument {
        name, parameter, ..
    } in &kernel.arguments
    {
        let id = parameter.nature().and_then(|_| memories.next());
        let (ty, usage) = match (parameter, id.map(|id| (id, &twin.memories[id]))) {
            (Parameter::Value(ty), _) => (quote!(#ty as __iso::Val), TokenStream::new()),
            (Parameter::Fields(ty), Some((id, _))) => {
                (quote!(#ty as __iso::Fields), field_uses(&twin, id))
            }
            (Parameter::Memory { array, role, .. }, Some((_, memory))) => {
                let handle = array.handle(match role {
                    Role::Output if memory.read || array.is_segments => "READ_WRITE",
                    Role::Output => "WRITE_ONLY",
                    Role::Input | Role::Atomic => "READ_ONLY",
                });
                let usage = usage(memory);
                (quote!(#handle as __iso::Val), quote!((#usage)))
            }
            _ => unreachable!("each memory was declared"),
        };
        unpacking.push(ty);
        packing.push(parameter.pack(name, &name.to_string(), &usage));
    }
    let (item_set, asks_range) = (hidden("item_set"), twin.asks_range);

    let body = at(
        function.block.brace_token.span.close(),
        || located::quote!({ ::core::result::Result::Ok(#body) }),
    );
    let closure = located::quote!(|#item, #cx| #body);

    let mut check = function.clone();
    (check.attrs, check.vis, check.sig.ident) = (
        Vec::new(),
        syn::Visibility::Inherited,
        format_ident!("__as_written"),
    );
    let mut proved = check.sig.clone();
    proved.ident = format_ident!("__proof");
    bound_for_twin(&mut proved.generics)?;
    let proof = proof::of(&function.sig, &function.block, setting, twin.uncalled());
    let proof = (!proof.is_empty()).then(|| quote!(#no_lints #proved { loop {}; #proof }));
    *check.block = for_checking(&check.block, kernel.team);
    let (name, rank, team) = (
        function.sig.ident.to_string(),
        kernel.axes.unwrap_or(1),
        kernel.team.is_some(),
    );
    let (fast_math, reduces) = (options.fast_math, options.reducer.is_some());
    let reducer = options
        .reducer
        .as_ref()
        .map_or(quote!(#private::Discard), ToTokens::to_token_stream);
    let finish = match options.reducer {
        None => quote!(unsafe { #private::Launch::run(&mut #launch) }),
        Some(_) => quote!(unsafe { #private::Launch::reduce::<#out>(&mut #launch) }),
    };
    // This locks the device, so it comes after the launch has let go of that.
    let split = matches!(
        options.reducer.as_ref().map(bare_type),
        Some(Type::Tuple(_))
    )
    .then(|| quote!(.map(#private::Split::split)));
    let (parameters, bounds, names) = (&generics.params, &generics.where_clause, names(generics));
    let markers = generics.type_params().map(|param| &param.ident);
    let (stream, range) = (hidden("stream"), hidden("range"));
    Ok(quote! {
        #[allow(dead_code)]
        #check

        #proof

        #no_lints
        struct __Twin<#parameters>(::core::marker::PhantomData<(#(#markers,)*)>) #bounds;

        #no_lints
        unsafe impl<#parameters> #private::Body for __Twin<#(#names),*> #bounds {
            const NAME: &'static str = #name;
            const RANK: usize = #rank;
            const TEAM: bool = #team;
            const FAST_MATH: bool = #fast_math;
            const REDUCES: bool = #reduces;
            const ASKS_RANGE: bool = #asks_range;

            type Out = #out;
            type Reducer = #reducer;

            #inline
            unsafe fn run<__E: #private::Exec, __I: #private::Items<__E, #out>>(#cx: &mut __E, #items: __I) -> __I::Done {
                #imports
                let #item_set = #private::Items::range(&#items);
                let mut #word = #private::ItemSet::first_argument(&#item_set);
                #(let #unpacked = unsafe { <#unpacking>::__unpack::<__E>(&mut #word, #cx) };)*
                #private::Items::each(#items, #cx, #inline #closure)
            }
        }

        {
            let mut #launch = #private::Launch::new(#stream, #private::kernel_for::<__Twin<#(#names),*>, #rank>(&#range), &#range);
            #private::Launch::pack_range(&mut #launch, &#range);
            let #packer = #private::Launch::packer(&mut #launch);
            #(#packing)*
            #finish
        } #split
    })
}

fn launcher(options: TokenStream, mut function: ItemFn) -> Result<TokenStream> {
    let options = Options::parse(options)?;
    refuse_qualifiers(&function.sig)?;
    if let Some(constness) = function.sig.constness {
        return refuse(
            constness,
            "a kernel is launched at run time; drop the `const`",
        );
    }
    name_anonymous_types(&mut function.sig);
    let mut timeless = function.clone();
    timeless
        .sig
        .inputs
        .iter_mut()
        .for_each(|input| Static.visit_fn_arg_mut(input));
    let kernel = Kernel::parse(&timeless)?;
    let (out, returned) = results(&function, options.reducer.as_ref())?;

    let mut generics = without_lifetimes(&function.sig.generics);
    bound_for_twin(&mut generics)?;
    let stored = kernel
        .arguments
        .iter()
        .filter_map(|argument| match argument.parameter {
            Parameter::Memory { stored, .. } => Some(stored),
            Parameter::Value(_) | Parameter::Fields(_) => None,
        });
    bound_as_elements(
        &mut generics,
        &stored
            .chain([&out])
            .map(ToTokens::to_token_stream)
            .collect::<Vec<_>>(),
    );

    // A refused body still leaves its launcher, so that its callers give no errors of their own.
    let (lints, body) = match at(function.sig.ident.span(), || {
        launch(&function, &options, &kernel, &generics, &out)
    }) {
        Ok(body) => (TokenStream::new(), body),
        Err(error) => (no_lints(), error.into_compile_error()),
    };
    let (ItemFn { attrs, vis, .. }, name) = (&function, &function.sig.ident);
    let (parameters, bounds, rank) = (
        &generics.params,
        &generics.where_clause,
        kernel.axes.unwrap_or(1),
    );
    let arguments = kernel.arguments.iter().map(
        |Argument {
             name, parameter, ..
         }| {
            let ty = parameter.passed(&TokenStream::new());
            quote!(#name: #ty)
        },
    );
    let (stream, range) = (hidden("stream"), hidden("range"));
    Ok(quote! {
        #(#attrs)*
        #lints
        #[track_caller]
        #[allow(clippy::too_many_arguments, clippy::type_complexity, clippy::multiple_bound_locations, clippy::undocumented_unsafe_blocks)]
        #vis fn #name<#parameters>(
            #stream: &::isotach::Stream,
            #range: impl ::isotach::IntoRange<#rank>,
            #(#arguments),*
        ) -> ::isotach::Result<#returned> #bounds {
            #body
        }
    })
}

/// The refusal of a signature, in a launcher that takes anything, so that its callers give no
/// errors of their own.
fn stand_in(function: &ItemFn, error: syn::Error) -> TokenStream {
    let (ItemFn { vis, sig, .. }, no_lints) = (function, no_lints());
    let is_team =
        |input: &&FnArg| matches!(input, FnArg::Typed(input) if named(&input.ty, "Team").is_some());
    let passed = sig.inputs.iter().filter(|input| !is_team(input));
    let anything = passed.map(|_| quote!(_: impl ::core::marker::Sized));
    let (name, error) = (&sig.ident, error.into_compile_error());
    quote! {
        #no_lints
        #vis fn #name(_: &::isotach::Stream, #(#anything),*) -> ::isotach::Result<#error> {
            ::core::unreachable!()
        }
    }
}

pub fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let function = match crate::precedence::parse(item) {
        Ok(syn::Item::Fn(function)) => function,
        Ok(other) => {
            return syn::Error::new_spanned(
                other,
                "`#[kernel]` goes on a function; mark what kernels use `#[portable]`",
            )
            .into_compile_error();
        }
        Err(error) => return error.into_compile_error(),
    };
    launcher(options, function.clone()).unwrap_or_else(|error| stand_in(&function, error))
}
