//! An HTML page that needs no other file and runs no script.

use super::glossary::Glossary;
use super::terms::Term;
use super::{Table, escape};

const STYLE: &str = include_str!("page.css");

pub struct Page {
    html: String,
    glossary: Glossary,
}

impl Page {
    pub fn new(title: &str) -> Self {
        let title = escape(title);
        let html = format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n\
             <title>{title}</title>\n<style>{STYLE}</style>\n<h1>{title}</h1>\n"
        );
        Self { html, glossary: Glossary::default() }
    }

    /// Each of these terms will be explained once, below the first table or passage that uses it.
    pub fn explaining(mut self, lists: &[&'static [Term]]) -> Self {
        self.glossary = Glossary::of(lists);
        self
    }

    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.explain();
        self.glossary.note_terms(text);
        self.html += &format!("<h2>{}</h2>\n", escape(text));
        self
    }

    /// What the report found, which stands out.
    pub fn finding(&mut self, text: &str) -> &mut Self {
        self.glossary.note_terms(text);
        self.html += &format!("<p class=\"finding\">{}</p>\n", escape(text));
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.glossary.note_terms(text);
        self.html += &format!("<p>{}</p>\n", escape(text));
        self
    }

    pub fn warning(&mut self, text: &str) -> &mut Self {
        self.html += &format!("<p class=\"warning\">{}</p>\n", escape(text));
        self
    }

    /// Names, each with its value.
    pub fn facts(&mut self, facts: &[(String, String)]) -> &mut Self {
        for (name, value) in facts {
            self.glossary.note_terms(&format!("{name} {value}"));
        }
        self.html += &list("facts", facts.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        self
    }

    pub fn table(&mut self, table: &Table) -> &mut Self {
        self.glossary.note_terms(&table.to_string());
        self.html += &format!("<div class=\"table\">{}</div>\n", table.html());
        self.explain();
        self
    }

    /// Figures that follow one another stand side by side.
    pub fn figure(&mut self, svg: &str) -> &mut Self {
        self.explain();
        self.html += &format!("<figure>{svg}</figure>\n");
        self
    }

    /// Small figures that stay side by side, each with a caption that the browser wraps.
    pub fn maps(&mut self, maps: &[(String, String)]) -> &mut Self {
        self.explain();
        self.html += "<div class=\"maps\">";
        for (svg, caption) in maps {
            self.html += &format!("<figure class=\"map\">{svg}<figcaption>{}</figcaption></figure>", escape(caption));
        }
        self.html += "</div>\n";
        self
    }

    pub fn html(&self) -> String {
        self.html.clone() + &self.explanations()
    }

    fn explanations(&self) -> String {
        if self.glossary.unexplained.is_empty() {
            return String::new();
        }
        list("terms", self.glossary.unexplained.iter().map(|term| (term.name, term.meaning)))
    }

    fn explain(&mut self) {
        self.html += &self.explanations();
        self.glossary.unexplained.clear();
    }
}

fn list<'a>(class: &str, entries: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let entry = |(name, text)| format!("<dt>{}</dt><dd>{}</dd>\n", escape(name), escape(text));
    format!("<dl class=\"{class}\">\n{}</dl>\n", entries.map(entry).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{Chart, Style};

    #[test]
    fn text_stays_text_wherever_it_goes() {
        let text = "<script>&";
        let chart = Chart::new(text, text, text).series(text, Style::Line, [(0.0, 1.0), (1.0, 2.0)]);
        let mut page = Page::new(text);
        page.heading(text).text(text).table(&Table::new([text])).figure(&chart.svg());
        page.finding(text).warning(text).facts(&[(text.into(), text.into())]).maps(&[(String::new(), text.into())]);
        assert!(!page.html().contains("<script"));
        assert_eq!(page.html().matches("&lt;script&gt;&amp;").count(), 14);
    }
}
