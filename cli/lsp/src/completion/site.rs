//! The words around the marker.

use std::ops::Range;

use aura_grammar::statement::{Class, Statement, Word};

/// The statement that holds the marker, in the text that has it.
pub struct Site<'a> {
    pub text: &'a str,
    pub words: &'a [Word<'a>],
    /// The marker's position among the words.
    pub at: usize,
    /// The keyword of the declaration whose body it stands in.
    pub parent: Option<&'a str>,
}

/// `for name in list`
pub struct Generator<'a> {
    pub name: &'a str,
    pub list: &'a str,
}

impl<'a> Site<'a> {
    /// `None` in a comment.
    pub fn find(text: &'a str, statements: &'a [Statement<'a>], offset: u32) -> Option<Self> {
        let position =
            statements.iter().rposition(|statement| statement.words.iter().any(|word| word.span.start == offset))?;
        let (statement, above) = (&statements[position], &statements[..position]);
        let at = statement.words.iter().position(|word| word.span.start == offset)?;
        let parent = above.iter().rfind(|declaration| statement.is_nested && !declaration.is_nested);
        Some(Self { text, words: &statement.words, at, parent: parent.map(|parent| keyword(&parent.words)) })
    }

    pub fn keyword(&self) -> &'a str {
        keyword(self.words)
    }

    pub fn before(&self) -> &'a [Word<'a>] {
        &self.words[..self.at]
    }

    /// The text of a range of words, with any comments between them.
    pub fn text_of(&self, words: Range<usize>) -> &'a str {
        let words = self.words.get(words).unwrap_or_default();
        let span = words.first().zip(words.last()).map(|(first, last)| first.span.to(last.span));
        span.map_or("", |span| &self.text[span.range()])
    }

    /// The positions of the words from `start` on that stand in no further bracket, up to the one that closes theirs.
    pub fn level(&self, start: usize) -> impl Iterator<Item = usize> {
        let depths = self.words.iter().enumerate().skip(start).scan(0usize, |depth, (position, word)| {
            let outside = *depth;
            *depth = (*depth + usize::from(word.class == Class::Open))
                .checked_sub(usize::from(word.class == Class::Close))?;
            Some((position, outside))
        });
        depths.filter(|(_, depth)| *depth == 0).map(|(position, _)| position)
    }

    /// The position of a sign or keyword before the marker, outside all brackets.
    pub fn outermost(&self, text: &str) -> Option<usize> {
        self.level(0).take_while(|position| *position < self.at).find(|position| self.words[*position].is(text))
    }

    /// The brackets that are open before the word at `end`, outermost first.
    pub fn open_brackets(&self, end: usize) -> Vec<usize> {
        let mut open = Vec::new();
        for (position, word) in self.words[..end].iter().enumerate() {
            match word.class {
                Class::Open => open.push(position),
                Class::Close => _ = open.pop(),
                _ => {}
            }
        }
        open
    }

    /// The generators whose variables are in scope at the marker, outermost first.
    pub fn generators(&self) -> Vec<Generator<'a>> {
        let mut generators = Vec::new();
        for open in self.open_brackets(self.at) {
            let level: Vec<_> = self.level(open + 1).collect();
            let is_keyword = |position: usize| ["for", "if", "else"].iter().any(|text| self.words[position].is(text));
            let fors: Vec<_> = level.iter().copied().filter(|position| self.words[*position].is("for")).collect();
            let is_in_element = fors.first().is_some_and(|first| self.at < *first);
            for start in fors {
                let inside =
                    level.iter().copied().take_while(|position| *position <= start + 3 || !is_keyword(*position));
                let end = inside.last().map_or(start, |last| self.end_of(last));
                if start + 3 < end && (is_in_element || end <= self.at) {
                    generators.push(Generator { name: self.words[start + 1].text, list: self.text_of(start + 3..end) });
                }
            }
        }
        generators
    }

    /// The position after a word, or after all that it opens.
    fn end_of(&self, position: usize) -> usize {
        let mut depth = 0;
        let length = self.words[position..].iter().position(|word| {
            depth += i32::from(word.class == Class::Open) - i32::from(word.class == Class::Close);
            depth <= 0
        });
        length.map_or(self.words.len(), |length| position + length + 1)
    }

    /// The operand that ends before the word at `end`, such as `last(succeeded a).result`.
    pub fn operand_before(&self, end: usize) -> Option<Range<usize>> {
        let mut start = end;
        loop {
            start = start.checked_sub(1)?;
            match self.words[start].class {
                Class::Close => start = *self.open_brackets(start).last()?,
                Class::Name | Class::String => {}
                _ => return None,
            }
            match start.checked_sub(1).map(|previous| &self.words[previous]) {
                Some(previous) if previous.is(".") => start -= 1,
                Some(previous) if previous.ends_operand && self.words[start].class == Class::Open => {}
                _ => return Some(start..end),
            }
        }
    }
}

/// The word that says what kind of statement it is.
fn keyword<'a>(words: &[Word<'a>]) -> &'a str {
    words
        .iter()
        .find(|word| word.class != Class::Effect)
        .filter(|word| word.class == Class::Keyword)
        .map_or("", |word| word.text)
}
