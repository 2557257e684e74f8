//! An HTML page that needs no other file and runs no script.

use super::{Table, escape};

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;color:#1c2330;max-width:68rem;margin:2rem auto;padding:0 1rem}\
h2{margin-top:2.2rem;border-bottom:1px solid #d8dce3}p{max-width:48rem}\
table{border-collapse:collapse;font-variant-numeric:tabular-nums;margin:1rem 0}\
th,td{padding:.2rem .8rem;text-align:right;border-bottom:1px solid #e8eaee}\
th:first-child,td:first-child{text-align:left;padding-left:0}\
figure{display:inline-block;vertical-align:top;margin:.5rem 1rem .5rem 0}svg{max-width:100%;height:auto}";

pub struct Page(String);

impl Page {
    pub fn new(title: &str) -> Self {
        let title = escape(title);
        Self(format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n\
             <title>{title}</title>\n<style>{STYLE}</style>\n<h1>{title}</h1>\n"
        ))
    }

    pub fn heading(&mut self, text: &str) -> &mut Self {
        self.0 += &format!("<h2>{}</h2>\n", escape(text));
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.0 += &format!("<p>{}</p>\n", escape(text));
        self
    }

    pub fn table(&mut self, table: &Table) -> &mut Self {
        self.0 += &table.html();
        self
    }

    /// Figures that follow one another stand side by side.
    pub fn figure(&mut self, svg: &str) -> &mut Self {
        self.0 += &format!("<figure>{svg}</figure>\n");
        self
    }

    pub fn html(&self) -> &str {
        &self.0
    }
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
        assert!(!page.0.contains("<script"));
        assert_eq!(page.0.matches("&lt;script&gt;&amp;").count(), 9);
    }
}
