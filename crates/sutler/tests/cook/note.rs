//! A toy format that can ask for all that a cooker can do, and a type that shows any entry.

use sutler::{Cooked, Cooker, Input, Job, Kind, LoadError, Ref, Resource};

/// Cooks `*.note`. A line is a command and its argument, or else is text.
pub(crate) struct Notes<const VERSION: u32 = 1>;

impl<const VERSION: u32> Cooker for Notes<VERSION> {
    const KIND: Kind = Kind::new("note");
    const EXTENSIONS: &[&str] = &["note"];
    const VERSION: u32 = VERSION;
    const SETTINGS: &[&str] = &["colour"];
    const VARIANTS: &[&str] = &["loud"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let (mut cooked, mut text) = (Cooked::new(), String::new());
        for line in job.text()?.lines() {
            let (command, argument) = line.split_once(' ').unwrap_or((line, ""));
            let (name, content) = argument.split_once(' ').unwrap_or((argument, ""));
            match command {
                "need" => cooked = cooked.needs([argument]),
                "refer" => cooked = cooked.refers([argument]),
                "part" => cooked = cooked.part(name, Cooked::new().block(Vec::from(content))),
                "source" => cooked = cooked.source(name, Vec::from(content.replace(';', "\n"))),
                "include" => text += str::from_utf8(&job.read(argument)?)?,
                "try" => text += if job.read(argument).is_ok() { "there" } else { "absent" },
                "glob" => text += &job.glob(argument)?.join(" "),
                "skipped" => text += &job.glob_skipped(argument)?.join(" "),
                "find" => text += job.find(argument)?.as_deref().unwrap_or("nothing"),
                "name" => text += &job.name(),
                "target" => text += job.target().unwrap_or("any"),
                "colour" => text += &job.setting::<String>("colour")?.unwrap_or_default(),
                "version" => text += &VERSION.to_string(),
                "fail" => return Err(argument.into()),
                "panic" => panic!("{argument}"),
                _ => text += line,
            }
        }
        let text = if job.variant().is_some() { text.to_uppercase() } else { text };
        Ok(cooked.block(text.into_bytes()))
    }
}

/// All that a loader can see of an entry of any kind.
pub(crate) struct Seen {
    kind: Kind,
    pub(crate) text: String,
    pub(crate) needs: Vec<Ref<Seen>>,
    refers: Vec<String>,
}

impl Resource for Seen {
    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        Ok(Self {
            kind: input.kind(),
            text: String::from_utf8_lossy(input.bytes().unwrap_or_default()).into(),
            needs: input.needs()?,
            refers: input.refers::<Self>().iter().map(|lazy| lazy.name().into()).collect(),
        })
    }

    fn accepts(_: Kind) -> bool {
        true
    }
}

impl Seen {
    /// As `kind:text [need] [need] ->referred`.
    pub(crate) fn show(&self) -> String {
        let needs = self.needs.iter().map(|need| format!(" [{}]", need.show()));
        let refers = self.refers.iter().map(|name| format!(" ->{name}"));
        format!("{}:{}{}", self.kind, self.text, needs.chain(refers).collect::<String>())
    }
}
