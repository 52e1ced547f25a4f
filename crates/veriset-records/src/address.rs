//! Inputs that are named by a URL, and their names in messages.

/// What an address leads to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Service {
    Web,
    Bucket,
    Postgres,
    Unknown,
}

/// The service of a URL or of a connection string with a password, and a name for it that holds no secret.
pub(crate) fn parse(text: &str) -> Option<(Service, String)> {
    let is_scheme =
        |scheme: &str| scheme.len() > 1 && scheme.bytes().all(|b| b.is_ascii_alphanumeric() || b"+-:".contains(&b));
    let lower = text.to_ascii_lowercase();
    // `pathlib` leaves one slash of the two.
    let Some((scheme, rest)) = text.split_once(":/").filter(|(scheme, _)| is_scheme(scheme)) else {
        let is_connection = lower.split(' ').any(|word| word == "password" || word.starts_with("password="));
        if is_connection && text.contains('=') {
            return Some((Service::Postgres, "the database".into()));
        }
        // An address that is mistyped, or of another program's kind, may hold a password anywhere.
        let has_user = text
            .rsplit_once('@')
            .and_then(|(user, _)| user.split_once(':'))
            .is_some_and(|(user, _)| user.len() > 1 && !user.contains('/'));
        let is_mistyped = has_user || ["://", ";password=", ";pwd="].iter().any(|sign| lower.contains(sign));
        return is_mistyped.then(|| (Service::Unknown, "the address".into()));
    };
    let scheme = scheme.to_ascii_lowercase();
    let service = match scheme.split('+').next() {
        _ if !rest.starts_with('/') => Service::Unknown,
        Some("http" | "https") => Service::Web,
        Some("s3") => Service::Bucket,
        Some("postgres" | "postgresql") => Service::Postgres,
        _ => Service::Unknown,
    };
    let mut rest = rest.strip_prefix('/').unwrap_or(rest);
    // A password that was typed as it is may hold any of the characters that end a URL's parts.
    let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let is_plain = !host.contains('@') && host.rsplit_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok());
    if !(is_plain && matches!(service, Service::Web | Service::Bucket)) {
        rest = &rest[..rest.to_ascii_lowercase().find("password=").unwrap_or(rest.len())];
        // What was cut off may be the end of a password, and what is left its start.
        let is_cut_in_doubt = text.contains('@') && !rest.contains('@');
        rest = if is_cut_in_doubt { "" } else { rest.rsplit('@').next().unwrap_or_default() };
    }
    if service != Service::Bucket {
        rest = rest.split(['?', '#', ';']).next().unwrap_or_default();
    }
    Some((service, format!("{scheme}://{rest}")))
}

/// The names of the folders in an address, its host first. A last part with a point in it is taken for a file.
pub(crate) fn folders(name: &str) -> Vec<String> {
    let mut names: Vec<_> = name.split('/').skip(2).map(str::to_owned).collect();
    names.pop_if(|last| last.is_empty() || last.contains('.'));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_holds_no_part_of_a_secret() {
        for secret in ["hunter2", "hun@ter2", "hun/ter2", "hun?ter2", "hun#ter2", "hun:ter2", "hunpassword=ter2"] {
            for form in [
                "postgres://me:SECRET@db/shop",
                "postgresql+psycopg://db/shop?sslmode=require&password=SECRET",
                "postgres:/me:SECRET@db/shop",
                "jdbc:sqlserver://db;user=me;Password=SECRET",
                "host=db password=SECRET",
                " postgres://me:SECRET@db/shop",
                "'https://me:SECRET@example.com/a.csv'",
                "DB=postgres://db/shop?password=SECRET",
                "Server=db;Uid=me;Password=SECRET",
                "me:SECRET@db/shop",
                "mysql://me:SECRET@db/shop",
                "https://me:SECRET@example.com/a.csv",
                "https://example.com/a.csv?X-Amz-Signature=SECRET",
            ] {
                let (_, name) = parse(&form.replace("SECRET", secret)).unwrap();
                assert!(!name.contains("hun") && !name.contains("ter2"), "{name}");
            }
        }
        assert_eq!(parse("postgres://me:x@db:5432/shop?a=b").unwrap().1, "postgres://db:5432/shop");
        assert_eq!(parse("https://example.com:8080/pkg@1/a.csv").unwrap().1, "https://example.com:8080/pkg@1/a.csv");
        assert_eq!([parse("C:/data/a.csv"), parse("region=eu/a.csv")], [None, None]);
    }
}
