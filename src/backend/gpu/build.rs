//! Compiles a launch, and tries leaner forms of it if the compiler had to use scratch memory.

use super::audit::Resources;
use super::pattern::Form;
use super::source::{SourceOptions, source};
use super::{Compiler, Vendor};
use crate::Result;
use crate::backend::Launch;

pub(super) struct Built {
    /// Its place among [`Form::candidates`].
    pub choice: usize,
    pub source: String,
    pub image: Vec<u8>,
    /// Unknown if the object file does not say.
    pub resources: Option<Resources>,
}

/// Equal for launches that compile alike.
pub(super) fn identity(launch: &Launch, options: SourceOptions) -> String {
    source(launch, Form::candidates(launch)[0], options)
}

/// The first form that needs no scratch memory, or else the one that needs least.
pub(super) fn build(launch: &Launch, compiler: &dyn Compiler, target: &str, options: SourceOptions) -> Result<Built> {
    let scratch = |built: &Built| built.resources.map_or(0, |resources| resources.scratch_bytes);
    let (forms, mut tried) = (Form::candidates(launch), Vec::<Built>::new());
    for (choice, &form) in forms.iter().enumerate() {
        // HIP's compiler chooses its own register limit.
        let is_repeat = options.vendor == Vendor::Hip && choice > 0 && forms[choice - 1].pattern == form.pattern;
        if !is_repeat && tried.last().is_none_or(|built| scratch(built) > 0) {
            let source = source(launch, form, options);
            let image = compiler.image(&source, target)?;
            tried.push(Built { choice, source, resources: Resources::of(&image, options.vendor), image });
        }
    }
    Ok(tried.into_iter().min_by_key(scratch).expect("there is a form"))
}
