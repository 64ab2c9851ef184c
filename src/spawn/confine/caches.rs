//! The build caches that confined runs share. Nothing else uses them, so nothing planted there runs unconfined.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::config::Site;
use crate::{files, platform};

/// Variables that would lead a tool away from its cache here, or its output away from the workspace.
pub const OVERRIDES: [&str; 8] = [
    "NPM_CONFIG_CACHE",
    "YARN_CACHE_FOLDER",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
];

/// The crates of a larger `Cargo.lock` are not copied. A worker can write that file, and parsing takes much memory.
const LOCK_BYTES: u64 = 4 << 20;

struct Cache {
    /// The name of its folder among the confined runs' caches.
    name: &'static str,
    variable: &'static str,
    /// Where the user's own cache lies in the home folder, unless the variable says otherwise.
    default: &'static str,
    /// The settings and installed programs in the user's own cache, which are linked in.
    linked: &'static [&'static str],
}

const CARGO: Cache = Cache {
    name: "cargo",
    variable: "CARGO_HOME",
    default: ".cargo",
    linked: &["config.toml", "config", "credentials.toml", "credentials", "bin"],
};

const CACHES: [Cache; 9] = [
    CARGO,
    Cache { name: "xdg", variable: "XDG_CACHE_HOME", default: ".cache", linked: &["ms-playwright", "Cypress"] },
    Cache { name: "npm", variable: "npm_config_cache", default: ".npm", linked: &[] },
    Cache { name: "pnpm", variable: "PNPM_HOME", default: ".local/share/pnpm", linked: &[] },
    Cache { name: "yarn", variable: "YARN_GLOBAL_FOLDER", default: ".yarn/berry", linked: &[] },
    Cache { name: "bun", variable: "BUN_INSTALL_CACHE_DIR", default: ".bun/install/cache", linked: &[] },
    Cache { name: "go", variable: "GOPATH", default: "go", linked: &[] },
    Cache {
        name: "gradle",
        variable: "GRADLE_USER_HOME",
        default: ".gradle",
        linked: &["gradle.properties", "init.d"],
    },
    Cache { name: "nuget", variable: "NUGET_PACKAGES", default: ".nuget/packages", linked: &[] },
];

#[derive(Default)]
pub struct Caches {
    pub writable: Vec<Utf8PathBuf>,
    pub variables: Vec<(&'static str, Utf8PathBuf)>,
}

/// A tool keeps the user's own cache where that lies in one of the `writable` folders.
pub fn prepare(user: &Site, folder: &Utf8Path, writable: &[Utf8PathBuf]) -> Result<Caches> {
    let root = user.make_state("caches")?.canonicalize_utf8()?;
    let mut caches = Caches::default();
    for cache in CACHES {
        let own = user.environment.folder(cache.variable)?.unwrap_or_else(|| user.base.join(cache.default));
        let real = files::resolve(&own).unwrap_or_else(|_| own.clone());
        if writable.iter().any(|allowed| real.starts_with(allowed)) {
            continue;
        }
        // Only this folder is writable, not `root`, so no run can put a link in its place.
        let moved = root.join(cache.name);
        fs_err::create_dir_all(&moved)?;
        for name in cache.linked {
            // Cargo reads the config in each `.cargo` above its folder anyway, and would add up the lists of two.
            let is_found_anyway =
                name.starts_with("config") && folder.ancestors().any(|above| above.join(".cargo") == own);
            if is_found_anyway {
                files::remove_optional(&moved.join(name))?;
            } else {
                link(&own.join(name), &moved.join(name))?;
            }
        }
        if cache.name == CARGO.name {
            // Cargo downloads whatever could not be copied.
            copy_locked_crates(folder, &own, &moved).ok();
        }
        caches.writable.push(moved.clone());
        caches.variables.push((cache.variable, moved));
    }
    Ok(caches)
}

/// Makes `link` lead to the user's file, or clears it where they have none. An earlier run may have left anything there.
fn link(own: &Utf8Path, link: &Utf8Path) -> Result<()> {
    if link.read_link_utf8().is_ok_and(|target| target == own) {
        return Ok(());
    }
    if link.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        // A tool may have installed programs here, where the user has none.
        return Ok(());
    }
    files::remove_optional(link)?;
    if own.exists()
        && let Err(error) = platform::symlink(own.as_str().as_bytes(), link.as_str())
        && error.kind() != std::io::ErrorKind::AlreadyExists
    {
        return Err(error.into());
    }
    Ok(())
}

/// Copies the crates in the project's `Cargo.lock` that the user has downloaded, so that cargo works offline as it did.
fn copy_locked_crates(folder: &Utf8Path, own: &Utf8Path, moved: &Utf8Path) -> Result<()> {
    #[derive(serde::Deserialize)]
    struct Lock {
        package: Vec<Package>,
    }
    #[derive(serde::Deserialize)]
    struct Package {
        name: String,
        version: semver::Version,
    }

    let lock: Lock = toml::from_slice(&files::read_bounded(&folder.join("Cargo.lock"), LOCK_BYTES)?)?;
    let mut paths = Vec::new();
    for registry in files::entries(&own.join("registry/index")) {
        let registry = registry.file_name().unwrap_or_default();
        paths.push(format!("registry/index/{registry}/config.json"));
        for Package { name, version } in &lock.package {
            if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
                paths.push(format!("registry/index/{registry}/.cache/{}", index_path(name)));
                paths.push(format!("registry/cache/{registry}/{name}-{version}.crate"));
            }
        }
    }
    // An earlier run may have left links in the cache, so these writes are confined too.
    Ok(platform::confine::within(&[moved.into()], || {
        for path in paths {
            let changed = |root: &Utf8Path| root.join(&path).metadata().and_then(|file| file.modified()).ok();
            if changed(own) > changed(moved) {
                files::publish(&moved.join(&path), &fs_err::read(own.join(&path))?).map_err(std::io::Error::other)?;
            }
        }
        Ok(())
    })?)
}

/// Where a registry's index keeps a crate.
fn index_path(name: &str) -> String {
    let name = name.to_lowercase();
    match name.len() {
        length @ 0..=2 => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}
