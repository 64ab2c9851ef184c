//! Sets who may use a file or a folder. On Windows an access list says that, and a new file takes its folder's.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetFileSecurityW, GetTokenInformation, SetFileSecurityW, TOKEN_QUERY, TOKEN_USER,
    TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::{Identity, checked, has_code, wide, wide_path};
use crate::platform::Mode;

/// Windows keeps no mode.
pub fn set_mode(_file: &File, _mode: Mode) -> io::Result<()> {
    Ok(())
}

/// Closes a folder, and what is put into it from now on, to other users. One in the user's profile is closed already.
pub fn make_private(folder: &str) -> io::Result<()> {
    let profile = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let real = std::fs::canonicalize(folder)?;
    if profile.is_some_and(|profile| real.starts_with(profile)) {
        return Ok(());
    }
    // All rights, passed on to what it holds, for this user and the system. None come from the folder above.
    let list = wide(format!("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)", own_user_id()?));
    let (path, mut descriptor) = (wide(real), null_mut());
    // SAFETY: both texts end in a zero, and the descriptor is freed only after its one use.
    let result = unsafe {
        checked(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            list.as_ptr(),
            SDDL_REVISION_1,
            &raw mut descriptor,
            null_mut(),
        ))?;
        let result = checked(SetFileSecurityW(path.as_ptr(), DACL_SECURITY_INFORMATION, descriptor));
        LocalFree(descriptor);
        result
    };
    match result {
        // A disk such as FAT has no access lists.
        Err(error) if has_code(&error, &[ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED]) => Ok(()),
        Err(error) => Err(io::Error::new(error.kind(), format!("cannot close {folder} to other users: {error}"))),
        Ok(()) => Ok(()),
    }
}

/// A new temporary folder that is closed to other users.
pub fn private_temporary_folder(prefix: &str) -> io::Result<tempfile::TempDir> {
    let folder = tempfile::Builder::new().prefix(prefix).tempdir()?;
    make_private(&folder.path().to_string_lossy())?;
    Ok(folder)
}

/// Only tasks need it, which do not run on Windows.
pub fn narrow_access(_folder: &str, _other: &Identity) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Gives a file the access list of `old`, where the disk has such lists and this user may set them.
pub fn give_owner_of((_, file): (&File, &str), (_, old): (&Identity, &str)) -> io::Result<()> {
    let (file, old, mut bytes) = (wide_path(file)?, wide_path(old)?, 0);
    // SAFETY: both paths end in a zero. The first call only tells the size, and the buffer has at least that.
    unsafe {
        GetFileSecurityW(old.as_ptr(), DACL_SECURITY_INFORMATION, null_mut(), 0, &raw mut bytes);
        let mut buffer = vec![0_u64; (bytes as usize).div_ceil(size_of::<u64>())];
        let descriptor = buffer.as_mut_ptr().cast();
        if GetFileSecurityW(old.as_ptr(), DACL_SECURITY_INFORMATION, descriptor, bytes, &raw mut bytes) != 0 {
            SetFileSecurityW(file.as_ptr(), DACL_SECURITY_INFORMATION, descriptor);
        }
    }
    Ok(())
}

/// As an access list names the user, such as `S-1-5-21-…-1001`.
fn own_user_id() -> io::Result<String> {
    // An id has at most 68 bytes, and follows the record that points to it.
    let mut record = [0_u64; 16];
    let (mut token, mut text, mut bytes) = (null_mut(), null_mut(), 0);
    // SAFETY: the record has the stated size and is aligned for a `TOKEN_USER`. The text ends in a zero, and is freed
    // only after it is copied.
    unsafe {
        checked(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &raw mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        let size = size_of_val(&record) as u32;
        checked(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            record.as_mut_ptr().cast(),
            size,
            &raw mut bytes,
        ))?;
        checked(ConvertSidToStringSidW((*record.as_ptr().cast::<TOKEN_USER>()).User.Sid, &raw mut text))?;
        let units: Vec<u16> = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}
