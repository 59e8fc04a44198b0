//! An array that is lent out while no kernel uses it, so that it can travel to another rank.

use std::marker::PhantomData;

pub struct Lent<'a> {
    values: *mut [f64],
    is_on_host: bool,
    _loan: PhantomData<&'a mut [f64]>,
}

impl Lent<'_> {
    /// # Safety
    /// Nothing else may use the array during the loan.
    pub(super) unsafe fn new(values: *mut [f64], is_on_host: bool) -> Self {
        Self { values, is_on_host, _loan: PhantomData }
    }

    /// The values, unless they lie in device memory.
    pub fn on_host(&mut self) -> Option<&mut [f64]> {
        // SAFETY: the loan is exclusive.
        self.is_on_host.then(|| unsafe { &mut *self.values })
    }
}

/// Whether the MPI library of this process takes a vendor's device memory. Each library has its own way to say so.
#[cfg(feature = "mpi")]
pub(super) fn mpi_takes_device_memory(vendor: super::gpu::Vendor) -> bool {
    let query = if vendor == super::gpu::Vendor::Cuda { "MPIX_Query_cuda_support" } else { "MPIX_Query_rocm_support" };
    let process = libloading::os::unix::Library::this();
    // SAFETY: where the function exists it has this type.
    let answer = unsafe { process.get::<unsafe extern "C" fn() -> std::ffi::c_int>(query).map(|query| query()) };
    answer.is_ok_and(|answer| answer == 1) || std::env::var("MPICH_GPU_SUPPORT_ENABLED").is_ok_and(|flag| flag == "1")
}

#[cfg(not(feature = "mpi"))]
pub(super) fn mpi_takes_device_memory(_: super::gpu::Vendor) -> bool {
    false
}

/// MPI gets the address itself. Device memory is lent only if the library has said that it takes it.
#[cfg(feature = "mpi")]
mod as_message {
    use std::ffi::c_void;

    use mpi::datatype::SystemDatatype;
    use mpi::traits::{AsDatatype, Buffer, BufferMut, Collection, Equivalence, Pointer, PointerMut};

    use super::Lent;

    // SAFETY: the array holds doubles.
    unsafe impl AsDatatype for Lent<'_> {
        type Out = SystemDatatype;

        fn as_datatype(&self) -> SystemDatatype {
            f64::equivalent_datatype()
        }
    }

    // SAFETY: this is the array's length.
    unsafe impl Collection for Lent<'_> {
        fn count(&self) -> mpi::Count {
            self.values.len().try_into().expect("a side has fewer than 2³¹ values")
        }
    }

    // SAFETY: the address is valid throughout the loan.
    unsafe impl Pointer for Lent<'_> {
        fn pointer(&self) -> *const c_void {
            self.values.cast()
        }
    }

    // SAFETY: as above, and the loan is exclusive.
    unsafe impl PointerMut for Lent<'_> {
        fn pointer_mut(&mut self) -> *mut c_void {
            self.values.cast()
        }
    }

    // SAFETY: see the traits above.
    unsafe impl Buffer for Lent<'_> {}
    // SAFETY: see the traits above.
    unsafe impl BufferMut for Lent<'_> {}
}
